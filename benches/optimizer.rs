//! Times each part of the optimizer on generated shaders.
//!
//! Throughput is in instructions, so a part that grows linearly shows the same rate at every size. The huge sizes run
//! only under `cargo bench -- growth`.

use criterion::{BatchSize, BenchmarkId, Criterion, SamplingMode, Throughput, criterion_group, criterion_main};
use ruleopt::ir::Shader;
use ruleopt::lang::Library;
use ruleopt::pipeline::{Optimizer, Toolbox};
use ruleopt::verify::{Outline, Recipe, generate};
use ruleopt::{passes, text};
use std::time::Duration;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// What has run before a step, so that it sees the kind of code that it gets in a real pipeline.
fn lead_in(step: &str) -> &'static str {
    match step {
        "default" | "inline" | "lower_returns" => "none",
        "vars_to_ssa" => "inline",
        "scalarize" | "rewrite" | "dce" => "inline; vars_to_ssa",
        "to_ssa" => "prepare; from_ssa",
        _ => "prepare",
    }
}

fn steps() -> impl Iterator<Item = &'static str> {
    passes::ALL.iter().map(|pass| pass.name).chain(["rewrite", "saturate", "default"])
}

fn time_steps(criterion: &mut Criterion, name: &str, shader: &Shader, instructions: usize) {
    let library = Library::builtin();
    let mut toolbox = Toolbox::new(&library).unwrap();
    let mut group = criterion.benchmark_group(name);
    group.throughput(Throughput::Elements(instructions as u64)).sampling_mode(SamplingMode::Flat);
    for step in steps() {
        let [before, timed] = [lead_in(step), step].map(|passes| toolbox.optimizer(passes).unwrap());
        // Made on first use, so that a step which is filtered out costs nothing.
        let input = std::cell::LazyCell::new(|| run(&before, shader.clone()));
        group.bench_function(BenchmarkId::new(step, instructions), |bencher| {
            bencher.iter_batched(|| input.clone(), |shader| run(&timed, shader), BatchSize::PerIteration);
        });
    }
}

fn run(optimizer: &Optimizer, mut shader: Shader) -> Shader {
    optimizer.run(&mut shader).unwrap();
    shader
}

fn start_up(criterion: &mut Criterion) {
    criterion.bench_function("load the built-in rules", |bencher| bencher.iter(Library::builtin));
    let library = Library::builtin();
    criterion.bench_function("index them for default", |bencher| bencher.iter(|| Optimizer::new(&library, "default")));
}

fn small_and_large(criterion: &mut Criterion) {
    for instructions in [200, 20_000] {
        let shader = generate(1, &Recipe { instructions, outline: Outline::Mixed });
        let printed = text::print(&shader);
        let mut group = criterion.benchmark_group("text");
        group.throughput(Throughput::Bytes(printed.len() as u64));
        group.bench_function(BenchmarkId::new("read", instructions), |bencher| bencher.iter(|| text::read(&printed)));
        group.bench_function(BenchmarkId::new("print", instructions), |bencher| bencher.iter(|| text::print(&shader)));
        group.finish();
        time_steps(criterion, "step", &shader, instructions);
    }
}

fn growth(criterion: &mut Criterion) {
    if !std::env::args().any(|argument| argument.starts_with("growth")) {
        return;
    }
    for (name, outline) in [("long", Outline::Long), ("wide", Outline::Wide), ("deep", Outline::Deep(100))] {
        for instructions in [100_000, 1_000_000] {
            time_steps(
                criterion,
                &format!("growth/{name}"),
                &generate(1, &Recipe { instructions, outline }),
                instructions,
            );
        }
    }
}

criterion_group! {
    name = benches;
    config = Criterion::default().sample_size(10).warm_up_time(Duration::from_millis(100)).measurement_time(Duration::from_millis(500));
    targets = start_up, small_and_large, growth
}
criterion_main!(benches);
