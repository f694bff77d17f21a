//! Cuts text into the terms that a search matches by prefix.

use unicase::UniCase;
use unicode_normalization::UnicodeNormalization;
use unicode_normalization::char::is_combining_mark;

/// A longer word is matched by its start.
const MAX_TERM: usize = 64;
/// Scripts without spaces get a term of this many characters at each position.
const GRAM: usize = 3;

/// Terms, each after a space, so that one substring search finds a prefix among them.
#[derive(Default)]
pub struct Terms(pub String);

impl Terms {
    pub fn of<'a>(texts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut terms = Self::default();
        texts.into_iter().for_each(|text| terms.add(text, true));
        terms
    }

    /// A text matches if each of these starts one of its terms.
    pub fn of_query(query: &str) -> Self {
        let mut terms = Self::default();
        terms.add(query, false);
        terms
    }

    pub fn from_stored(bytes: &[u8]) -> Self {
        Self(String::from_utf8_lossy(bytes).into_owned())
    }

    pub fn iter(&self) -> impl Iterator<Item = &str> {
        self.0.split(' ').skip(1)
    }

    pub fn push(&mut self, term: &str) {
        self.0.push(' ');
        self.0.push_str(&term[..term.floor_char_boundary(MAX_TERM)]);
    }

    fn add(&mut self, text: &str, with_tails: bool) {
        for piece in text
            .split(|it: char| it.is_ascii() && !it.is_ascii_alphanumeric())
            .filter(|it| !it.is_empty())
        {
            if piece.is_ascii() {
                let start = self.0.len();
                self.push(piece);
                self.0[start..].make_ascii_lowercase();
                continue;
            }
            let folded = fold(piece);
            for word in folded.split(|it| !it.is_alphanumeric() && !is_combining_mark(*it)) {
                for run in word.chunk_by(|a, b| is_unspaced(*a) == is_unspaced(*b)) {
                    if !is_unspaced(run[0]) {
                        self.push(&String::from_iter(run));
                        continue;
                    }
                    let starts =
                        if with_tails { run.len() } else { run.len().saturating_sub(GRAM) + 1 };
                    (0..starts)
                        .for_each(|at| self.push(&String::from_iter(run[at..].iter().take(GRAM))));
                }
            }
        }
    }
}

/// Without case, width or accents. Marks that make another letter, as in kana, stay.
fn fold(text: &str) -> Vec<char> {
    let is_accent = |it: &char| matches!(it, '\u{300}'..='\u{36f}' | '\u{591}'..='\u{5bd}' | '\u{5bf}' | '\u{5c1}' | '\u{5c2}' | '\u{5c4}' | '\u{5c5}' | '\u{5c7}' | '\u{64b}'..='\u{65f}' | '\u{fe00}'..='\u{fe0f}');
    let bare: String = text.nfkd().filter(|it| !is_accent(it)).nfc().collect();
    let mut folded = Vec::with_capacity(bare.len());
    for letter in UniCase::unicode(bare).to_folded_case().chars() {
        // Unicode does not decompose these.
        match letter {
            'ø' => folded.push('o'),
            'ł' => folded.push('l'),
            'đ' => folded.push('d'),
            'ı' => folded.push('i'),
            'æ' => folded.extend(['a', 'e']),
            'œ' => folded.extend(['o', 'e']),
            _ => folded.push(letter),
        }
    }
    folded
}

/// Thai, Lao, Burmese, Khmer, kana and Han.
fn is_unspaced(letter: char) -> bool {
    matches!(letter,
        '\u{e00}'..='\u{eff}' | '\u{1000}'..='\u{109f}' | '\u{1780}'..='\u{17ff}' | '\u{3005}'..='\u{3007}'
        | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}' | '\u{f900}'..='\u{faff}' | '\u{20000}'..='\u{3ffff}')
}
