//! A scene without a namespace shares the machine with its user.

use crate::scene;
use crate::support::isolation::Isolation;
use crate::support::*;

#[test]
fn a_scene_ends_its_own_processes_and_without_a_namespace_no_others() {
    scene(|neighbour| {
        let (own, strangers) = (daemon("postgres"), neighbour.memory());
        neighbour.orphan(&[&strangers]);
        let s = Stage::new();
        s.orphan(&[&own]);
        let (pid, is_shared) = (s.pid(&own), Isolation::current() == Some(Isolation::Folder));
        s.sweep("", &[]);
        drop(s);
        // A namespace ends all at once, when its first scene is over.
        assert_eq!(is_alive(pid), !is_shared);
        neighbour.assert_ended(&Vec::from_iter((!is_shared).then_some(&strangers)));
    });
}
