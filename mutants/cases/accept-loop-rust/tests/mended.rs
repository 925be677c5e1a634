mod sound;

use accept_loop::accept;

// The first draft is rejected, and the second would be accepted if the loop went on.
#[test]
fn stops_at_the_first_rejection() {
    let q = [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
    let p = [[0.0, 1.0, 0.0], [1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
    assert_eq!(accept(&[0, 0], &q, &p, &[0.5, 0.5], 0.5), [1]);
}
