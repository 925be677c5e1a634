//! One round of speculative decoding.

/// The first token at which the running sum exceeds u times the total.
fn draw(weights: &[f32], u: f32) -> usize {
    let threshold = u * weights.iter().sum::<f32>();
    (0..).find(|&token| weights[..=token].iter().sum::<f32>() > threshold).unwrap()
}

/// The accepted drafts, and one token more.
pub fn accept<const VOCAB: usize>(
    drafts: &[usize],
    q: &[[f32; VOCAB]],
    p: &[[f32; VOCAB]],
    u_accept: &[f32],
    u_sample: f32,
) -> Vec<usize> {
    let mut tokens = Vec::new();
    for (i, &draft) in drafts.iter().enumerate() {
        if !(q[i][draft] > 0.0 && u_accept[i] * q[i][draft] < p[i][draft]) {
            break;
        }
        tokens.push(draft);
    }
    let row = tokens.len();
    let mut weights = p[row].to_vec();
    if row < drafts.len() {
        let residual: Vec<f32> = p[row].iter().zip(q[row]).map(|(p, q)| (p - q).max(0.0)).collect();
        if residual.iter().any(|&weight| weight > 0.0) {
            weights = residual;
        }
    }
    tokens.push(draw(&weights, u_sample));
    tokens
}
