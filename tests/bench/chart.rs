//! The rows that have a peer, as bars on a logarithmic scale.

const LABEL_WIDTH: f64 = 470.0;
const DECADE: f64 = 80.0;
const ROW: usize = 22;

/// Each row is its name, and how many times faster than the peer pegboard is.
pub fn draw(rows: &[(String, f64)]) -> String {
    let (width, height) = (LABEL_WIDTH + 4.0 * DECADE + 60.0, (rows.len() + 2) * ROW);
    let grid = (0..=4).map(|power| {
        let x = LABEL_WIDTH + f64::from(power) * DECADE;
        format!(r##"<path d="M{x} {ROW}V{height}" stroke="#ddd"/><text x="{x}" y="15" text-anchor="middle">{}×</text>"##, 10_u32.pow(power))
    });
    let bars = rows.iter().zip(1..).map(|((name, times), row)| {
        let (y, length) = (row * ROW + 8, times.log10() * DECADE);
        let (x, name) = (LABEL_WIDTH + length.min(0.0), name.replace('`', ""));
        format!(
            r##"<text x="{}" y="{base}" text-anchor="end">{name}</text><rect x="{x:.0}" y="{y}" width="{:.0}" height="14" fill="#1f6f5c"/><text x="{:.0}" y="{base}">{times:.1}×</text>"##,
            x - 8.0,
            length.abs(),
            LABEL_WIDTH + length.max(0.0) + 6.0,
            base = y + 11,
        )
    });
    let shapes: Vec<_> = grid.chain(bars).collect();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" viewBox=\"0 0 {width} {height}\" font-family=\"sans-serif\" font-size=\"12\">\n\
         <title>Times faster than each peer</title><rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n{}\n</svg>\n",
        shapes.join("\n")
    )
}
