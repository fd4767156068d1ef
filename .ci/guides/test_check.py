"""The check of the pages must be able to fail."""

import unittest
from pathlib import Path
from tempfile import TemporaryDirectory

from check import check


class Check(unittest.TestCase):
    def problems(self, text: str) -> int:
        page = Path(self.enterContext(TemporaryDirectory()), "guides", "page.md")
        page.parent.mkdir()
        page.write_text(text)
        return len(check(page))

    def test_commands(self) -> None:
        for session, problems in {
            "$ echo 2027-01-02 a b; echo c\n2030-05-06  a …\n…": 0,
            "$ false\n$ echo $?\n1": 0,
            "$ true\n$ echo $?\n1": 1,
            "$ false | cat": 1,
            "$ exit": 1,
            "$ echo 3 jobs\n2 jobs": 1,
            "$ echo PASS; echo FAIL\nPASS…": 1,
        }.items():
            self.assertEqual(self.problems(f"```console\n{session}\n```\n"), problems, session)

    def test_links(self) -> None:
        self.assertEqual(self.problems("# A `b`\n[1](#a-b) [2](page.md#c) [3](gone.md)"), 2)

    def test_a_guide_has_no_block_that_is_not_run(self) -> None:
        self.assertRaises(ValueError, self.problems, "```sh\ntrue\n```\n")


if __name__ == "__main__":
    unittest.main()
