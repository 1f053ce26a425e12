#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| rsipc_proof::parsers::gearman(input));
