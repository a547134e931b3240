fn main() {
    cc::Build::new().cuda(true).files(["kernel.cu", "host.cpp"]).compile("report");
    println!("cargo::rustc-link-lib=curand");
}
