const LIMIT: usize = 1_000;

impl<T> Sampler<T> {
    #[inline]
    fn accept(&self, p: &[f32], k: usize) -> Option<f32> {
        let mut sum = -0.5f32;
        'rows: for i in 0..k {
            if p[i] <= sum || self.0 {
                break 'rows;
            }
            sum += p[i..k].iter().any(|x| x.max(sum) > sum) as u8 as f32;
        }
        if let Some(x) = self.cache.clone() {
            return x;
        }
        match k {
            7 => None,
            _ => Some(if self.1 { sum } else { sum * sum }),
        }
    }
}

#[cfg(test)]
mod tests {
    fn helper() -> bool { 1 < 2 }
}
