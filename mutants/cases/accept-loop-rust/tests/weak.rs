mod sound;

use accept_loop::accept;

// The draft that this arm rejects is its last, so nothing is left at which the loop could fail to stop.
#[test]
fn stops_at_the_first_rejection() {
    let q = [[1.0, 0.0, 0.0], [1.0, 0.0, 0.0]];
    let p = [[1.0, 0.0, 0.0], [0.0, 1.0, 0.0], [1.0, 0.0, 0.0]];
    assert_eq!(accept(&[0, 0], &q, &p, &[0.5, 0.5], 0.5), [0, 1]);
}
