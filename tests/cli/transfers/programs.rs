//! Random C programs whose DMA calls are real copies.

use std::fmt::Write;

/// What every program includes. `outside` stands for code that is not among the files.
const HEADING: &str = "\
void dma_load(double *local, const double *host, int count);
void dma_store(const double *local, double *host, int count);
void dma_work(double *local, int count);
void outside(void);
extern double h0[16], h1[16], l0[16], l1[16], seen;
extern int k;
";

pub const RUNTIME: &str = r#"
#include <stdio.h>
double h0[16], h1[16], l0[16], l1[16], seen;
int k;
static int transfers;
static double next(double value, int salt) { return ((long)value * 31 + salt + 1) % 100003; }
void dma_load(double *local, const double *host, int count) { transfers++; while (count-- > 0) local[count] = host[count]; }
void dma_store(const double *local, double *host, int count) { transfers++; while (count-- > 0) host[count] = local[count]; }
void dma_work(double *local, int count) { while (count-- > 0) local[count] = next(local[count], count); }
void outside(void) { for (int i = 0; i < 16; i++) { h0[i] = next(h0[i] + l1[i], i); l0[i] = next(l0[i] + h1[i], i); } }
static void run(void (*program)(int, int, int)) {
  for (int input = 0; input < 18; input++) {
    for (int i = 0; i < 16; i++) { h0[i] = i + input; h1[i] = 100 + 3 * i; l0[i] = 200 + 5 * i; l1[i] = 300 + 7 * i; }
    seen = k = transfers = 0;
    program(input % 3 * 3 / 2, input / 3 % 3, input / 9);
    unsigned long digest = (unsigned long)seen + k;
    for (int i = 0; i < 16; i++) digest = (((digest * 1000003 + (long)h0[i]) * 1000003 + (long)h1[i]) * 1000003 + (long)l0[i]) * 1000003 + (long)l1[i];
    printf("%lu %d\n", digest, transfers);
  }
}
"#;

/// The lines that `run` prints for one program.
pub const INPUTS: usize = 18;

pub struct Program {
    pub text: String,
    pub has_waste: bool,
}

/// SplitMix64.
struct Random(u64);

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        ((mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb) >> 33) as usize % limit
    }

    fn pick<'a>(&mut self, choices: &[&'a str]) -> &'a str {
        choices[self.below(choices.len())]
    }
}

/// Where a statement stands.
#[derive(Clone, Copy)]
struct Setting {
    /// Each buffer with the array that it mostly mirrors.
    pairs: &'static [[&'static str; 2]],
    /// Only the parameters may be touched, since they are `restrict`.
    is_restricted: bool,
    nesting: usize,
    loops: usize,
}

struct Generator {
    random: Random,
    seed: u64,
    /// Whether each callee so far has `restrict` parameters.
    callees: Vec<bool>,
    counters: usize,
}

const GLOBALS: &[[&str; 2]] = &[["l0", "h0"], ["l0", "h0"], ["l1", "h1"]];

pub fn program(seed: u64) -> Program {
    let mut generator = Generator { random: Random(seed), seed, callees: Vec::new(), counters: 0 };
    let mut text = HEADING.to_owned();
    for number in 0..generator.random.below(3) {
        let is_restricted = generator.random.below(2) == 0;
        let pairs: &[_] = if is_restricted { &[["l", "h"]] } else { &[["l", "h"], ["l", "h"], ["l1", "h1"]] };
        let body = generator.list(Setting { pairs, is_restricted, nesting: 2, loops: 0 });
        let word = if is_restricted { "restrict " } else { "" };
        let parameters = format!("double *{word}l, double *{word}h, int n, int m, int flag");
        write!(text, "static void f{seed}_{number}({parameters}) {{\n{body}}}\n").unwrap();
        generator.callees.push(is_restricted);
    }
    let has_waste = seed.is_multiple_of(3);
    let waste = if has_waste { generator.waste(&mut text) } else { String::new() };
    let body = generator.list(Setting { pairs: GLOBALS, is_restricted: false, nesting: 0, loops: 0 });
    write!(text, "void p{seed}(int n, int m, int flag) {{\n{waste}{body}}}\n").unwrap();
    Program { text, has_waste }
}

impl Generator {
    /// Code that some input makes copy more than it needs to.
    fn waste(&mut self, callees: &mut String) -> String {
        let (load, work, store) = ("dma_load(l0, h0, 8);\n", "dma_work(l0, 8);\n", "dma_store(l0, h0, 8);\n");
        match self.random.below(7) {
            0 => self.repeated(&format!("{load}seen += l0[1];\n"), 0),
            1 => self.repeated(&format!("{work}{store}"), 0),
            2 => self.repeated(&format!("{load}{work}{store}"), 0),
            3 => format!("{load}h1[2] = l0[3];\n{store}"),
            4 => format!("{store}if (flag) {{\n{work}{store}}}\n"),
            5 => format!("if (flag) {{\n{load}seen += l0[1];\n}}\n{load}"),
            _ => {
                let body = [load, work, store].concat().replace("l0", "l").replace("h0", "h");
                write!(callees, "static void step{}(double *l, double *h) {{\n{body}}}\n", self.seed)
                    .unwrap();
                self.repeated(&format!("step{}(l0, h0);\n", self.seed), 0)
            }
        }
    }

    /// No loop has more than three iterations, and its index `t{loops}` stays below 4.
    fn repeated(&mut self, body: &str, loops: usize) -> String {
        self.counters += 1;
        let (t, w, limit) =
            (format!("t{loops}"), format!("w{}", self.counters), self.random.pick(&["n", "m", "2"]));
        match self.random.below(7) {
            0 => format!("{{\nint {w} = {limit};\nwhile ({w} > 0) {{\nint {t} = --{w};\n{body}}}\n}}\n"),
            1 => format!("{{\nint {w} = {limit};\ndo {{\nint {t} = {w};\n{body}}} while (--{w} > 0);\n}}\n"),
            2 => format!("for (int {t} = {limit}; {t} >= 1; {t}--) {{\n{body}}}\n"),
            _ => format!("for (int {t} = 0; {t} < {limit}; {t}++) {{\n{body}}}\n"),
        }
    }

    fn list(&mut self, setting: Setting) -> String {
        (0..=self.random.below(4)).map(|_| self.statement(setting)).collect()
    }

    /// At most 4.
    fn offset(&mut self, setting: Setting) -> String {
        match self.random.below(10) {
            0 if setting.loops > 0 => format!("t{}", self.random.below(setting.loops)),
            1 => self.random.pick(&["k", "m"]).to_owned(),
            2 => "4".to_owned(),
            _ => "0".to_owned(),
        }
    }

    fn condition(&mut self, setting: Setting) -> String {
        match self.random.below(5) {
            0 if setting.loops > 0 => format!("t{} == 1", setting.loops - 1),
            1 => format!("(long){}[1] % 2", self.random.pick(&setting.pairs[0])),
            _ => self.random.pick(&["flag", "n > m", "k"]).to_owned(),
        }
    }

    fn transfer(&mut self, name: &str, [local, host]: [&str; 2], setting: Setting) -> String {
        let far = self.offset(setting);
        let near = if self.random.below(4) == 0 { self.offset(setting) } else { far.clone() };
        let count = self.random.pick(&["8", "8", "8", "8", "4", "n"]);
        let near = if near == "0" { local.to_owned() } else { format!("{local} + {near}") };
        let far = if far == "0" { host.to_owned() } else { format!("&{host}[{far}]") };
        format!("{name}({near}, {far}, {count});\n")
    }

    fn statement(&mut self, setting: Setting) -> String {
        let [local, mut host] = setting.pairs[self.random.below(setting.pairs.len())];
        if self.random.below(12) == 0 {
            host = setting.pairs[0][1];
        }
        let inner = Setting { nesting: setting.nesting + 1, ..setting };
        let element = format!(
            "{}[{} + {}]",
            self.random.pick(&[local, host]),
            self.offset(setting),
            self.random.below(9)
        );
        let is_early = setting.nesting < 2 && self.random.below(3) == 0;
        match if is_early { 20 } else { self.random.below(if setting.nesting < 3 { 26 } else { 19 }) } {
            0..=3 => self.transfer("dma_load", [local, host], setting),
            4..=7 => self.transfer("dma_store", [local, host], setting),
            8 | 9 => format!("dma_work({local}, {});\n", self.random.pick(&["8", "4", "12"])),
            10 => format!("{element} += 1;\n"),
            11 | 12 => format!("seen = (long)(3 * seen + {element}) % 100003;\n"),
            13 if setting.is_restricted || self.random.below(2) == 0 => {
                self.random.pick(&["k = (k + 1) % 4;\n", "flag = !flag;\n"]).to_owned()
            }
            13 => "outside();\n".to_owned(),
            14 => {
                let jump = if setting.loops > 0 {
                    self.random.pick(&["break", "continue", "return"])
                } else {
                    "return"
                };
                format!("if ({}) {jump};\n", self.condition(setting))
            }
            15..=17 if !self.callees.is_empty() => {
                let callee = self.random.below(self.callees.len());
                if setting.is_restricted && !self.callees[callee] {
                    return self.statement(setting);
                }
                let shift =
                    if setting.pairs[0][0] == "l0" { self.random.pick(&["", "", "", " + 2"]) } else { "" };
                format!(
                    "f{}_{callee}({local}, {host}{shift}, {}, m, flag);\n",
                    self.seed,
                    self.random.pick(&["n", "n", "1", "k"])
                )
            }
            15..=18 => {
                let load = self.transfer("dma_load", [local, host], setting);
                format!("{load}dma_work({local}, 8);\n{}", load.replace("dma_load", "dma_store"))
            }
            19..=21 => {
                let body = self.list(Setting { loops: setting.loops + 1, ..inner });
                let whole = self.repeated(&body, setting.loops);
                if self.random.below(8) == 0 { format!("if (m)\n{whole}") } else { whole }
            }
            22 | 23 => format!("if ({}) {{\n{}}}\n", self.condition(setting), self.list(inner)),
            24 => format!(
                "if ({}) {{\n{}}} else {{\n{}}}\n",
                self.condition(setting),
                self.list(inner),
                self.list(inner)
            ),
            _ => format!(
                "switch (m) {{\ncase 0:\n{}case 1:\n{}break;\n}}\n",
                self.list(inner),
                self.list(inner)
            ),
        }
    }
}
