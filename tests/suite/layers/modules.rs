//! Which of a crate's top-level modules use which others, read from its source.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Item, UseTree};

/// Stands for the items that `lib.rs` or `main.rs` defines itself. What it only re-exports belongs to its module.
pub const ROOT: &str = "the crate root";

pub type Uses = BTreeMap<String, BTreeSet<String>>;

/// Tests are left out, since they may drive a module through the whole crate.
pub fn uses(root_file: &Path) -> Uses {
    let root = parse(root_file);
    let mut owners = BTreeMap::new();
    for item in &root.items {
        if let Item::Mod(module) = item {
            owners.insert(module.ident.to_string(), module.ident.to_string());
        }
    }
    let modules: BTreeSet<String> = owners.keys().cloned().collect();
    for item in &root.items {
        let Item::Use(import) = item else { continue };
        for (path, name) in imports(&import.tree) {
            // A name from another crate has no owner here.
            let first = path.iter().find(|&part| part != "crate" && part != "self");
            owners.entry(name).or_insert(first.filter(|&first| modules.contains(first)).cloned().unwrap_or_default());
        }
    }
    let uses = modules.into_iter().map(|module| (module, BTreeSet::new())).collect();
    let mut walker = Walker { folder: root_file.parent().unwrap(), owners, module: Vec::new(), uses };
    root.items.iter().filter(|item| !matches!(item, Item::Use(_))).for_each(|item| walker.visit_item(item));
    let imported =
        root.items.iter().filter(|it| matches!(it, Item::Use(syn::ItemUse { vis: syn::Visibility::Inherited, .. })));
    imported.for_each(|item| walker.visit_item(item));
    walker.uses
}

/// A chain of modules, each of which uses the next, whose last is its first.
pub fn circle(uses: &Uses) -> Option<Vec<&str>> {
    fn search<'a>(uses: &'a Uses, chain: &mut Vec<&'a str>, cleared: &mut BTreeSet<&'a str>) -> Option<Vec<&'a str>> {
        let last = *chain.last()?;
        if let Some(start) = chain[..chain.len() - 1].iter().position(|&module| module == last) {
            return Some(chain[start..].to_vec());
        }
        for used in
            uses.get(last).into_iter().flatten().filter(|used| !cleared.contains(used.as_str())).collect::<Vec<_>>()
        {
            chain.push(used);
            if let Some(circle) = search(uses, chain, cleared) {
                return Some(circle);
            }
            chain.pop();
        }
        cleared.insert(last);
        None
    }
    let mut cleared = BTreeSet::new();
    uses.keys().find_map(|module| search(uses, &mut vec![module], &mut cleared))
}

fn parse(file: &Path) -> syn::File {
    syn::parse_file(&fs::read_to_string(file).unwrap()).unwrap()
}

/// Each path that a `use` names, with the name that it gets.
fn imports(tree: &UseTree) -> Vec<(Vec<String>, String)> {
    match tree {
        UseTree::Name(it) => vec![(vec![it.ident.to_string()], it.ident.to_string())],
        UseTree::Rename(it) => vec![(vec![it.ident.to_string()], it.rename.to_string())],
        UseTree::Glob(_) => vec![(vec!["*".into()], "*".into())],
        UseTree::Group(group) => group.items.iter().flat_map(imports).collect(),
        UseTree::Path(it) => {
            let prefixed = |(path, name)| ([vec![it.ident.to_string()], path].concat(), name);
            imports(&it.tree).into_iter().map(prefixed).collect()
        }
    }
}

struct Walker<'a> {
    folder: &'a Path,
    /// The module behind each name in the crate root.
    owners: BTreeMap<String, String>,
    /// The path of the module that is being read.
    module: Vec<String>,
    uses: Uses,
}

impl Walker<'_> {
    /// The files of the module that has just been entered: several, if `cfg_attr` chooses among paths.
    fn files(&self, module: &syn::ItemMod) -> Vec<PathBuf> {
        let usual = self.folder.join(self.module.join("/"));
        let lists = module.attrs.iter().filter_map(|it| Some(it.meta.require_list().ok()?.tokens.to_string()));
        let path_in = |list: String| Some(usual.with_file_name(list.split_once("path = \"")?.1.trim_end_matches('"')));
        let chosen: Vec<PathBuf> = lists.filter_map(path_in).collect();
        let usual = Some(usual.with_extension("rs")).filter(|file| file.exists()).unwrap_or(usual.join("mod.rs"));
        if chosen.is_empty() { vec![usual] } else { chosen }
    }

    fn note(&mut self, path: &[String]) {
        let supers = path.iter().take_while(|&part| part == "super").count();
        let (name, is_explicit) = match path.first().map(String::as_str) {
            Some("crate") => (path.get(1), true),
            Some("self") if self.module.is_empty() => (path.get(1), true),
            _ if supers == self.module.len() => (path.get(supers), supers > 0),
            _ => return,
        };
        let Some(name) = name else { return };
        let used = self.owners.get(name).map_or(if is_explicit { ROOT } else { "" }, String::as_str);
        let user = self.module.first().map_or(ROOT, String::as_str);
        if !used.is_empty() && used != user {
            self.uses.entry(user.into()).or_default().insert(used.into());
        }
    }

    /// A macro's arguments need not parse as Rust, so paths are picked from its tokens.
    fn note_tokens(&mut self, tokens: TokenStream) {
        let (mut path, mut colons) = (Vec::new(), 0);
        for token in tokens {
            match token {
                TokenTree::Punct(mark) if mark.as_char() == ':' => colons += 1,
                TokenTree::Ident(name) if std::mem::take(&mut colons) == 2 => path.push(name.to_string()),
                other => {
                    self.note_qualified(&std::mem::take(&mut path));
                    colons = 0;
                    match other {
                        TokenTree::Ident(name) => path.push(name.to_string()),
                        TokenTree::Group(group) => self.note_tokens(group.stream()),
                        _ => {}
                    }
                }
            }
        }
        self.note_qualified(&path);
    }

    /// A lone name may be a variable that is called like a module.
    fn note_qualified(&mut self, path: &[String]) {
        if path.len() > 1 || path.iter().any(|name| name.starts_with(char::is_uppercase)) {
            self.note(path);
        }
    }
}

impl Visit<'_> for Walker<'_> {
    fn visit_item_mod(&mut self, module: &syn::ItemMod) {
        let is_for_tests =
            |it: &syn::Attribute| it.path().is_ident("cfg") && it.parse_args().is_ok_and(|it: syn::Ident| it == "test");
        if module.attrs.iter().any(is_for_tests) {
            return;
        }
        self.module.push(module.ident.to_string());
        if module.content.is_some() {
            visit::visit_item_mod(self, module);
        } else {
            for file in self.files(module) {
                self.visit_file(&parse(&file));
            }
        }
        self.module.pop();
    }

    fn visit_item_use(&mut self, import: &syn::ItemUse) {
        imports(&import.tree).iter().for_each(|(path, _)| self.note(path));
    }

    fn visit_path(&mut self, path: &syn::Path) {
        self.note_qualified(&path.segments.iter().map(|part| part.ident.to_string()).collect::<Vec<_>>());
        visit::visit_path(self, path);
    }

    fn visit_macro(&mut self, call: &syn::Macro) {
        self.note_tokens(call.tokens.clone());
        visit::visit_macro(self, call);
    }
}
