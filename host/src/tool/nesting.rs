/// Follows the depth of JSON text byte by byte, where parsing it would cost too much.
#[derive(Default)]
pub struct Nesting {
    depth: usize,
    in_string: bool,
    escaped: bool,
}

impl Nesting {
    /// How many arrays and objects are around this byte. A bracket is outside its own.
    pub fn step(&mut self, byte: u8) -> usize {
        let before = self.depth;
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' if self.in_string => self.escaped = true,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' if !self.in_string => self.depth += 1,
            b'}' | b']' if !self.in_string => self.depth = self.depth.saturating_sub(1),
            _ => {}
        }
        before.min(self.depth)
    }

    /// Counts commas, so a list or object and its first value count as one.
    pub fn has_more_values_than(json: &str, limit: usize) -> bool {
        let mut nesting = Self::default();
        let mut commas = json.bytes().filter(|&byte| {
            nesting.step(byte);
            byte == b',' && !nesting.in_string
        });
        json.len() > 2 * limit && commas.nth(limit - 1).is_some()
    }

    pub fn is_deeper_than(json: &str, limit: usize) -> bool {
        let mut nesting = Self::default();
        json.len() > 2 * limit
            && json.bytes().any(|byte| {
                nesting.step(byte);
                nesting.depth > limit
            })
    }
}
