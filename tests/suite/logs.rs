//! Finding shaders in logs, and in files as people save them.

use ruleopt::text::{self, Dumps, LogError};
use std::assert_matches;
use std::io::BufReader;

const LOG: &str = include_str!("../data/driver.log");
const SAMPLES: [&str; 5] = [
    include_str!("../cases/syntax/2015.nir"),
    include_str!("../cases/syntax/2022.nir"),
    include_str!("../cases/syntax/2025.nir"),
    include_str!("../cases/syntax/fragment.nir"),
    include_str!("../cases/syntax/odd_names.nir"),
];

/// Each shader's text in today's syntax, or its error. The small buffer puts many lines across its end.
fn shaders(log: impl AsRef<[u8]>) -> Vec<Result<String, String>> {
    let dumps = Dumps::new(BufReader::with_capacity(100, log.as_ref()));
    let read = |dump: Result<text::Dump, LogError>| {
        dump.map_err(|error| error.to_string())?.read().map_err(|error| error.to_string())
    };
    dumps.map(|dump| read(dump).map(|shader| text::print(&shader))).collect()
}

#[test]
fn a_log_gives_its_shaders_and_nothing_else() {
    let lines: Vec<_> = Dumps::new(LOG.as_bytes()).map(|dump| dump.unwrap().first_line).collect();
    assert_eq!(lines, [5, 17, 26]);
    let found = shaders(LOG);
    assert!(found[1].as_ref().unwrap().contains("loop  // unroll {"));
    assert_eq!(found[0].as_ref().unwrap(), found[2].as_ref().unwrap());
}

#[test]
fn the_way_a_file_is_saved_changes_nothing() {
    for sample in SAMPLES {
        let clean = shaders(sample);
        assert_eq!(clean, [Ok(text::print(&text::read(sample).unwrap()))]);
        let each_line = |edit: &dyn Fn(usize, &str) -> String| {
            sample.lines().zip(8..).map(|(line, number)| edit(number, line)).collect::<String>()
        };
        let variants = [
            sample.replace('\n', "\r\n"),
            format!("\u{feff}{sample}"),
            format!("\u{feff}{}", sample.split_once('\n').unwrap().1),
            sample.replace('\n', " \t\n\n"),
            sample.trim_end().into(),
            sample.replace(' ', "\u{a0}"),
            each_line(&|_, line| format!("\x1b[1;32m{line}\x1b[0m\n")),
            sample.replace("    ", "\t").replace(", ", ",\t"),
            each_line(&|_, line| line.split_whitespace().collect::<Vec<_>>().join(" ") + "\n"),
            each_line(&|_, line| format!("> > {line}\n")),
            each_line(&|_, line| format!("MESA: info: {line}\n")),
            each_line(&|number, line| format!("[{number:>4}.{}] {line}\n", number * 7)),
            format!("Hi, this one is slow:\n```\n{sample}```\nThanks, Zoë\n"),
        ];
        for variant in variants {
            assert_eq!(shaders(&variant), clean, "{variant}");
        }
    }
}

#[test]
fn dumps_without_headers_are_told_apart() {
    let log = format!("{0}Native code:\nmov(8) g3 g2\n{0}{0}", SAMPLES[0]);
    assert_eq!(shaders(log), [(); 3].map(|()| shaders(SAMPLES[0]).remove(0)));
}

#[test]
fn a_dump_cut_short_spoils_no_other() {
    let whole = SAMPLES[1];
    for cut in ["decl_function main", "impl main", "ssa_3 = fmul", "\tcall", "decl_function shade"] {
        let head = &whole[..whole.find(cut).unwrap()];
        let found = shaders(format!("{head}\nSegmentation fault\n{whole}"));
        assert!(found[0].as_ref().is_err_and(|error| error.contains("cut short")), "{cut}: {found:?}");
        assert_eq!(found[1..], shaders(whole), "{cut}");
    }
}

#[test]
fn an_error_names_the_line_of_the_log() {
    let found = shaders(LOG.replace("@demote", "@demote (%7)"));
    assert!(found[1].as_ref().unwrap_err().starts_with("line 22: `%7` is not defined"), "{found:?}");
}

#[test]
fn a_mistyped_first_or_last_line_is_no_prose() {
    assert!(shaders("%a = ineg %x\n32 %b = ineg %a")[0].is_err());
    assert!(shaders("32 %a = ineg %x\nstore %a")[0].is_err());
}

#[test]
fn a_file_without_nir_says_what_it_is() {
    let cases: [(&[u8], _); 4] = [
        (b"", "no NIR"),
        (b"void main() {\n}\n", "no NIR"),
        (b"\x03\x02\x23\x07\0\0\x01\0", "spirv2nir"),
        (b"\xFF\xFEs\0h\0", "UTF-16"),
    ];
    for (bytes, message) in cases {
        assert_matches!(&shaders(bytes)[..], [Err(error)] if error.contains(message), "{message}");
    }
}

#[test]
fn a_stream_without_lines_is_refused() {
    let found: Vec<_> = Dumps::new(BufReader::new(std::io::repeat(0))).collect();
    assert_matches!(found[..], [Err(LogError::EndlessLine(1))]);
}
