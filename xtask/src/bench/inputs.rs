//! Job scripts of several shapes, made from a fixed seed.

use fastrand::Rng;
use serde_json::{Value, json};

const CODE_WORDS: &str = "self return if else for in def class import from None value result \
    request config index items path name key token error = == ( ) : , . [ ] \"utf-8\" 0 1 42";
const JAPANESE_WORDS: &str =
    "設定 ファイル を 読み込み ました 。 請求 の 金額 は 、 確認 して ください 注文 番号";

#[derive(Debug, Clone, Copy)]
pub(crate) enum Shape {
    /// Tool results of 6 kB of source code.
    Code,
    Tiny,
    DeepJson,
    Japanese,
}

impl Shape {
    pub(crate) const ALL: [Self; 4] = [Self::Code, Self::Tiny, Self::DeepJson, Self::Japanese];

    /// About `bytes` of this shape's text.
    pub(crate) fn text(self, rng: &mut Rng, bytes: usize) -> String {
        let (words, space) = match self {
            Self::Japanese => (JAPANESE_WORDS, ""),
            _ => (CODE_WORDS, " "),
        };
        let words: Vec<_> = words.split(' ').collect();
        let mut text = String::new();
        while text.len() < bytes {
            text += words[rng.usize(..words.len())];
            text += if rng.u8(..8) == 0 { "\n    " } else { space };
        }
        text
    }

    /// A script of one job with this many events.
    pub(crate) fn script(self, events: usize) -> String {
        let mut rng = Rng::with_seed(events as u64);
        let start =
            json!({"type": "job.start", "agent": "bench", "prompt": self.text(&mut rng, 200)});
        let middle = (0..events.saturating_sub(2)).map(|index| self.step(&mut rng, index));
        let end = json!({"type": "job.end", "status": "succeeded"});
        [start].into_iter().chain(middle).chain([end]).map(|step| format!("{step}\n")).collect()
    }

    fn step(self, rng: &mut Rng, index: usize) -> Value {
        let (id, path) = (format!("call_{}", index / 3), format!("src/part_{}.py", rng.u8(..)));
        let (short, long) = if matches!(self, Self::Tiny) { (1, 1) } else { (300, 6000) };
        let nested = |inner| (0..40).fold(inner, |inner, n| json!({"n": n, "a": [0.5, inner]}));
        match (index % 3, self) {
            (0, _) => json!({"type": "model.turn", "text": self.text(rng, short),
                "model": "m", "usage": {"input": 900, "output": 80}}),
            (1, Self::DeepJson) => json!({"type": "tool.call", "toolCallId": id, "name": "query",
                "args": nested(json!(path))}),
            (1, _) => {
                json!({"type": "tool.call", "toolCallId": id, "name": "edit", "args": {"path": path}})
            }
            (_, Self::DeepJson) => json!({"type": "tool.result", "toolCallId": id, "name": "query",
                "result": nested(json!(path))}),
            _ => json!({"type": "tool.result", "toolCallId": id, "name": "edit",
                "result": self.text(rng, long)}),
        }
    }
}
