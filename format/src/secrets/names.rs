//! What the name of a variable, option or key says about its value.

/// How the settings of MPIs, of their transports and of OpenMP begin. `OMPI_` alone is none: Open MPI forwards such
/// variables to all ranks, so people put anything there.
const SETTING_PREFIXES: &str = "OMPI_MCA_ PRTE_MCA_ PMIX_MCA_ MPICH_ MPIR_CVAR_ HYDRA_ I_MPI_ MV2_ MVP_ UCX_ UCC_ FI_ \
    PSM2_ PSM3_ HCOLL_ OMP_ GOMP_ KMP_ RANKSCOPE_";
/// These tell wherever they stand, as in `PGPASSWORD`.
const SECRET_STEMS: &str = "password passwd passphrase passcode credential apikey";
const SECRET_ENDINGS: &str = "secret secrets token key pwd";
/// These tell only as words of their own: not in `author`.
const SECRET_WORDS: &str = "auth authorization bearer cookie cred creds jwt signature";
/// Words that only end like a secret.
const HARMLESS_WORDS: &str = "bandpass bypass compass highpass lowpass multipass donkey hockey monkey turkey";
/// With one of these, `tokens` and `keys` are a number.
const COUNTS: &str = "batch count max min n new num number per total";

pub fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_alphabetic() || first == '_')
        && name.chars().all(|letter| letter.is_alphanumeric() || "_.-%".contains(letter))
}

pub fn is_known_setting(name: &str) -> bool {
    SETTING_PREFIXES.split(' ').any(|prefix| name.starts_with(prefix)) && !is_secret(name)
}

pub fn is_secret(name: &str) -> bool {
    let words = words(name);
    let is_count = words.iter().any(|word| lists(COUNTS, word));
    ends_like_secret(name)
        || words.iter().any(|word| is_secret_word(word) || !is_count && matches!(word.as_str(), "keys" | "tokens"))
}

/// `db.token`, but not the file `token.dat`.
pub fn ends_like_secret(name: &str) -> bool {
    // These two tell only at the end: not in `pass-through` or `pw_cutoff`.
    let is_password = |word: &str| word == "pw" || word.ends_with("pass") && !lists(HARMLESS_WORDS, word);
    words(name).last().is_some_and(|word| is_secret_word(word) || is_password(word))
}

fn is_secret_word(word: &str) -> bool {
    SECRET_STEMS.split(' ').any(|stem| word.contains(stem))
        || SECRET_ENDINGS.split(' ').any(|ending| word.ends_with(ending)) && !lists(HARMLESS_WORDS, word)
        || lists(SECRET_WORDS, word)
}

fn lists(list: &str, word: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

/// In lower case: `db.apiKey2` has `db`, `api` and `key`.
fn words(name: &str) -> Vec<String> {
    let continues = |letter: &u8, next: &u8| {
        letter.is_ascii_alphabetic()
            && (next.is_ascii_lowercase() || letter.is_ascii_uppercase() && next.is_ascii_uppercase())
    };
    let runs = name.as_bytes().chunk_by(continues).filter(|run| run[0].is_ascii_alphabetic());
    runs.map(|run| String::from_utf8_lossy(run).to_ascii_lowercase()).collect()
}
