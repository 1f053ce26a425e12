//! Holds the code and the docs to what docs/architecture.md says of them.

use std::fs;
use std::path::{Path, PathBuf};

use rsipc_core::capability::{Capabilities, Capability};
use rsipc_core::factory::DRIVERS;

/// From the top down. A module may import only itself and those in later rows.
const LAYERS: &[&[&str]] = &[
    &["factory", "session", "transfer"],
    &["backend"],
    &["broker"],
    &["inventory"],
    &["table"],
    &["sync", "atomic", "queue", "limiter"],
    &["runtime", "net"],
    &["dsn", "value"],
    &["capability", "name", "signals", "size", "time"],
    &["os"],
    &["error"],
];

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn sources(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let paths = paths.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] });
    paths.filter(|path| path.extension().is_some_and(|extension| extension == "rs")).collect()
}

fn code_of(file: &Path) -> String {
    let text = fs::read_to_string(file).unwrap();
    text.lines().filter(|line| !line.trim_start().starts_with("//")).collect()
}

/// The names that follow `prefix`: `a` in `prefix::a::b`, and both in `prefix::{a, b::c}`.
fn names_after<'a>(prefix: &str, code: &'a str) -> Vec<&'a str> {
    let first_word = |text: &'a str| {
        text.trim_start().split(|c: char| !c.is_alphanumeric() && c != '_').next().unwrap()
    };
    let names = |rest: &'a str| match rest.strip_prefix('{') {
        Some(group) => group.split('}').next().unwrap().split(',').map(first_word).collect(),
        None => vec![first_word(rest)],
    };
    code.split(&format!("{prefix}::")).skip(1).flat_map(names).collect()
}

/// The first folder or file of `path` below `base`.
fn module_of(path: &Path, base: &Path) -> String {
    let first = path.strip_prefix(base).unwrap().iter().next().unwrap();
    first.to_str().unwrap().trim_end_matches(".rs").to_owned()
}

fn layer_of(module: &str) -> Option<usize> {
    LAYERS.iter().position(|layer| layer.contains(&module))
}

#[test]
fn imports_run_one_way() {
    let base = root().join("src");
    for file in sources(&base).into_iter().filter(|file| !file.ends_with("lib.rs")) {
        let (module, code) = (module_of(&file, &base), code_of(&file));
        let own = layer_of(&module).unwrap_or_else(|| panic!("add {module} to LAYERS"));
        for import in names_after("crate", &code).into_iter().filter(|import| *import != module) {
            assert!(layer_of(import).is_none_or(|its| its > own), "{file:?} imports {import}");
        }
    }
}

#[test]
fn only_the_factory_imports_a_back_end() {
    let base = root().join("src/backend");
    for file in sources(&base) {
        let (module, code) = (module_of(&file, &base), code_of(&file));
        for import in ["backend", "super"].into_iter().flat_map(|it| names_after(it, &code)) {
            let is_back_end = base.join(import).is_dir() && !import.is_empty();
            assert!(!is_back_end || import == module, "{file:?} imports {import}");
        }
    }
}

/// The PHP tests read that table, so this holds them to the declarations too.
#[test]
fn the_docs_list_the_declared_capabilities() {
    let page = fs::read_to_string(root().join("../docs/backends.md")).unwrap();
    let table = page.lines().skip_while(|line| !line.starts_with("| Capability |"));
    let rows =
        table.take_while(|line| line.starts_with('|')).filter(|line| !line.starts_with("|-"));
    // The second column describes the capability.
    let without_meaning = |row: &str| {
        let mut cells: Vec<_> = row.split_terminator('|').skip(1).map(str::trim).collect();
        cells.remove(1);
        cells.join(" | ")
    };
    let header = DRIVERS.iter().map(|driver| format!(" | `{}://`", driver.name()));
    let row = |&capability: &Capability| {
        let mark = |has: Capabilities| match has.has(capability) {
            true => " | yes",
            false if has.has(Capability::Queues) && Capabilities::OF_STATUS.has(capability) => {
                " | `status=`"
            }
            false => " | no",
        };
        let marks: String = DRIVERS.iter().map(|driver| mark(driver.capabilities)).collect();
        format!("`{}`{marks}", capability.key())
    };
    let mut expected = vec![format!("Capability{}", String::from_iter(header))];
    expected.extend(Capability::ALL.iter().map(row));
    assert_eq!(Vec::from_iter(rows.map(without_meaning)), expected);
}

#[test]
fn the_map_names_only_paths_that_exist() {
    let page = fs::read_to_string(root().join("../docs/architecture.md")).unwrap();
    let quoted = page.split('`').skip(1).step_by(2);
    for path in quoted.filter(|text| text.starts_with("core/") || text.starts_with("src/")) {
        assert!(root().join("..").join(path).exists(), "docs/architecture.md names {path}");
    }
}
