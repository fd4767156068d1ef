// Checks our checkpoints and proofs with the code of Go's checksum database.
//
//	sumdb PUBLIC_KEY inclusion TLOG_PROOF
//	sumdb PUBLIC_KEY consistency OLD_CHECKPOINT NEW_CHECKPOINT PROOF
package main

import (
	"encoding/base64"
	"log"
	"os"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func read(path string) string {
	return string(must(os.ReadFile(path)))
}

func number(line, label string) int64 {
	return must(strconv.ParseInt(strings.TrimPrefix(line, label), 10, 64))
}

func hashes(lines []string) (path []tlog.Hash) {
	for _, line := range lines {
		path = append(path, must(tlog.ParseHash(line)))
	}
	return path
}

// open checks a checkpoint's signature, and gives its size and root.
func open(checkpoint string, key []byte) (int64, tlog.Hash) {
	origin, _, _ := strings.Cut(checkpoint, "\n")
	verifier := must(note.NewVerifier(must(note.NewEd25519VerifierKey(origin, key))))
	lines := strings.Split(must(note.Open([]byte(checkpoint), note.VerifierList(verifier))).Text, "\n")
	return number(lines[1], ""), must(tlog.ParseHash(lines[2]))
}

func main() {
	key, files := must(base64.RawURLEncoding.DecodeString(os.Args[1])), os.Args[3:]
	if os.Args[2] == "inclusion" {
		head, checkpoint, _ := strings.Cut(strings.TrimPrefix(read(files[0]), "c2sp.org/tlog-proof@v1\n"), "\n\n")
		lines := strings.Split(head, "\n")
		entry := must(base64.StdEncoding.DecodeString(strings.TrimPrefix(lines[0], "extra ")))
		size, root := open(checkpoint, key)
		check(tlog.CheckRecord(hashes(lines[2:]), size, root, number(lines[1], "index "), tlog.RecordHash(entry)))
		return
	}
	oldSize, oldRoot := open(read(files[0]), key)
	newSize, newRoot := open(read(files[1]), key)
	lines := strings.Split(strings.TrimSpace(read(files[2])), "\n")
	check(tlog.CheckTree(hashes(lines[2:]), newSize, newRoot, oldSize, oldRoot))
}
