//! Task text with the word frequencies of real prose: a few common words and a long tail.

const VOCABULARY: f64 = 50_000.0;
const SYLLABLES: [&str; 20] = [
    "ba", "che", "di", "fo", "gu", "han", "ji", "kel", "lo", "mu", "nar", "pi", "qua", "re", "sol",
    "ti", "vu", "wen", "xo", "ya",
];

pub struct Prose(fastrand::Rng);

impl Prose {
    pub fn new(seed: u64) -> Self {
        Self(fastrand::Rng::with_seed(seed))
    }

    /// A title of 6 words and a description of 30.
    pub fn task(&mut self) -> (String, String) {
        (self.words(6), self.words(30))
    }

    fn words(&mut self, count: usize) -> String {
        let word = |rank: usize| {
            let digits = std::iter::successors(Some(rank), |rest| {
                Some(rest / SYLLABLES.len()).filter(|it| *it > 0)
            });
            digits.map(|rest| SYLLABLES[rest % SYLLABLES.len()]).collect::<String>()
        };
        (0..count)
            .map(|_| word(VOCABULARY.powf(self.0.f64()) as usize))
            .collect::<Vec<_>>()
            .join(" ")
    }
}
