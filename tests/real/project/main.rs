unsafe extern "C" {
    safe fn report() -> i32;
}

fn main() {
    std::process::exit(report());
}
