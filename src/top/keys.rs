//! What each key does to the state, and the hints that say so. Nothing here does I/O.

use std::sync::Arc;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::state::{State, View};
use super::table::{LineId, Order};
use super::worker::Job;
use crate::os::terminal::{ALT_GR_IS_CTRL_ALT, HAS_JOB_CONTROL};
use crate::report::rows::Copies;
use crate::verdict::{self, Server};

/// What a key asks for beyond a change of the state.
pub enum Effect {
    Quit,
    Suspend,
    Repaint,
    Start(Job),
}

/// A key's name, and what the key does.
pub type Hint = (&'static str, &'static str);

/// Returns the hints for the present view.
pub fn hints(view: &View) -> &'static [Hint] {
    match view {
        View::Table | View::Planning => &[
            ("↑↓", "move"),
            ("←→", "fold"),
            ("enter", "details"),
            ("s", "sort"),
            ("/", "filter"),
            ("c", "unfold or fold copies"),
            ("space", "mark"),
            ("o", "mark all orphans"),
            ("u", "unmark all"),
            ("x", "sweep the marked…"),
            ("q", "quit"),
        ],
        View::Filter => &[("enter", "keep the filter"), ("esc", "clear it")],
        View::Details(_) => &[("↑↓", "scroll"), ("space", "mark"), ("esc", "back")],
        View::Question(proposal) if !proposal.marked_plan.plan.target_trees.is_empty() => {
            &[("y", "yes"), ("n", "no"), ("↑↓", "scroll")]
        }
        View::Sweeping => &[("ctrl-c", "send nothing more, and quit")],
        View::Question(_) | View::Swept(_) | View::Refused(_) => &[("↑↓", "scroll"), ("esc", "back")],
    }
}

/// Applies a key to the state, and returns what else the event loop has to do.
pub fn press(state: &mut State, key: KeyEvent) -> Option<Effect> {
    let ctrl_alt = KeyModifiers::CONTROL | KeyModifiers::ALT;
    // Many keyboards need AltGr for the `@` of a package's name, and Windows reports AltGr as Ctrl+Alt.
    let is_alt_gr_text =
        ALT_GR_IS_CTRL_ALT && key.modifiers.contains(ctrl_alt) && matches!(state.view, View::Filter);
    if key.modifiers.intersects(ctrl_alt) && !is_alt_gr_text {
        return press_with_modifier(key);
    }
    match state.view {
        // A key that was typed before the plan is on the screen is no answer to it.
        View::Planning | View::Sweeping => None,
        View::Table => press_in_table(state, key.code),
        View::Filter => {
            press_in_filter(state, key.code);
            None
        }
        View::Details(_) | View::Question(_) | View::Swept(_) | View::Refused(_) => {
            press_in_page(state, key.code)
        }
    }
}

/// Handles Ctrl-C, Ctrl-Z and Ctrl-L. In raw mode, the terminal does not turn the first two into signals.
fn press_with_modifier(key: KeyEvent) -> Option<Effect> {
    match (key.modifiers, key.code) {
        (KeyModifiers::CONTROL, KeyCode::Char('c')) => Some(Effect::Quit),
        (KeyModifiers::CONTROL, KeyCode::Char('z')) if HAS_JOB_CONTROL => Some(Effect::Suspend),
        (KeyModifiers::CONTROL, KeyCode::Char('l')) => Some(Effect::Repaint),
        _ => None,
    }
}

/// Returns the number of lines by which a key moves down. A negative number moves up.
fn movement(key: KeyCode, state: &State) -> Option<isize> {
    let page = state.viewport.height.cast_signed();
    match key {
        KeyCode::Up | KeyCode::Char('k') => Some(-1),
        KeyCode::Down | KeyCode::Char('j') => Some(1),
        KeyCode::PageUp => Some(-page),
        KeyCode::PageDown => Some(page),
        KeyCode::Home | KeyCode::Char('g') => Some(isize::MIN),
        KeyCode::End | KeyCode::Char('G') => Some(isize::MAX),
        _ => None,
    }
}

fn press_in_table(state: &mut State, key: KeyCode) -> Option<Effect> {
    state.message = None;
    if let Some(lines) = movement(key, state) {
        state.move_cursor(lines);
        return None;
    }
    match key {
        KeyCode::Char('q') => return Some(Effect::Quit),
        KeyCode::Char('x') => return ask_for_plan(state),
        KeyCode::Left | KeyCode::Char('h') => fold_session(state),
        KeyCode::Right | KeyCode::Char('l') => unfold_session(state),
        KeyCode::Enter => open_line(state),
        KeyCode::Char('s') => {
            state.arrangement.order = state.arrangement.order.next();
            rearrange_from_top(state);
        }
        KeyCode::Char('c') => {
            state.arrangement.copies = match state.arrangement.copies {
                Copies::Folded => Copies::Unfolded,
                Copies::Unfolded => Copies::Folded,
            };
            state.rebuild_table();
        }
        KeyCode::Char('/') => state.show(View::Filter),
        KeyCode::Esc if !state.arrangement.filter.is_empty() => press_in_filter(state, key),
        KeyCode::Char(' ') => match state.cursor_line() {
            Some(line) => toggle_marks(state, line.servers.clone()),
            None => state.message = Some("The cursor is on no row. Move it with ↑ or ↓.".to_owned()),
        },
        KeyCode::Char('o') => mark_orphans(state),
        KeyCode::Char('u') => state.marks.clear(),
        _ => {}
    }
    None
}

fn press_in_filter(state: &mut State, key: KeyCode) {
    match key {
        KeyCode::Char(character) => state.arrangement.filter.push(character),
        KeyCode::Backspace => _ = state.arrangement.filter.pop(),
        KeyCode::Esc => {
            state.arrangement.filter.clear();
            state.show(View::Table);
        }
        KeyCode::Enter | KeyCode::Up | KeyCode::Down => return state.show(View::Table),
        _ => return,
    }
    rearrange_from_top(state);
}

fn press_in_page(state: &mut State, key: KeyCode) -> Option<Effect> {
    if let Some(lines) = movement(key, state) {
        state.viewport.page_offset = state.viewport.page_offset.saturating_add_signed(lines);
        return None;
    }
    match (key, &state.view) {
        (KeyCode::Char('y' | 'Y'), View::Question(_)) => return confirm(state),
        (KeyCode::Char(' '), View::Details(id)) => {
            let shown = state.scan.selected.servers.iter().filter(|server| server.id() == *id);
            toggle_marks(state, shown.cloned().collect());
        }
        (KeyCode::Esc | KeyCode::Enter | KeyCode::Left | KeyCode::Char('q' | 'n' | 'N'), _) => {
            state.show(View::Table);
        }
        _ => {}
    }
    None
}

fn rearrange_from_top(state: &mut State) {
    state.rebuild_table();
    state.put_cursor_on(0);
}

/// Hides the rows of the cursor's session, and puts the cursor on its heading.
fn fold_session(state: &mut State) {
    if state.arrangement.order != Order::Session {
        return;
    }
    let Some(line) = state.cursor_line() else { return };
    let session = LineId::session_of(&line.servers[0]);
    if let Some(heading) = state.table.position(session) {
        state.put_cursor_on(heading);
    }
    state.arrangement.folded.insert(session);
    state.rebuild_table();
}

fn unfold_session(state: &mut State) {
    let Some(id) = state.cursor_line().map(|line| line.id) else { return };
    state.arrangement.folded.remove(&id);
    state.rebuild_table();
}

/// Shows a row's details, or folds or unfolds a session.
fn open_line(state: &mut State) {
    let Some(id) = state.cursor_line().map(|line| line.id) else { return };
    match id {
        LineId::Server(server) => state.show(View::Details(server)),
        LineId::Session(_) if state.arrangement.folded.contains(&id) => unfold_session(state),
        LineId::Session(_) => fold_session(state),
        LineId::Directory(_) => {}
    }
}

/// Marks the servers, or unmarks them if all of them are marked.
fn toggle_marks(state: &mut State, servers: Vec<Arc<Server>>) {
    let are_all_marked = servers.iter().all(|server| state.marks.contains_key(&server.id()));
    for server in servers {
        if are_all_marked {
            state.marks.remove(&server.id());
        } else {
            state.marks.insert(server.id(), server);
        }
    }
}

fn mark_orphans(state: &mut State) {
    let mut orphans = state.table.servers.clone();
    orphans.retain(|server| server.state() == verdict::State::Orphaned);
    if orphans.is_empty() {
        state.message = Some("The table has no orphan.".to_owned());
    }
    state.marks.extend(orphans.into_iter().map(|orphan| (orphan.id(), orphan)));
}

fn ask_for_plan(state: &mut State) -> Option<Effect> {
    if state.marks.is_empty() {
        state.message =
            Some("Nothing is marked. Space marks a server or a session, and o all orphans.".to_owned());
        return None;
    }
    state.show(View::Planning);
    Some(Effect::Start(Job::Propose(state.marks.clone())))
}

/// Starts the sweep, if the plan ends something and the terminal is large enough to show it.
fn confirm(state: &mut State) -> Option<Effect> {
    let is_visible = state.viewport.height > 0;
    match std::mem::replace(&mut state.view, View::Sweeping) {
        View::Question(proposal) if is_visible && !proposal.marked_plan.plan.target_trees.is_empty() => {
            Some(Effect::Start(Job::CarryOut(proposal)))
        }
        unchanged => {
            state.view = unchanged;
            None
        }
    }
}
