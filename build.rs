//! Turns the products' YAML files into one JSON list, which a process reads at its start in a tenth of the instructions.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

const FOLDER: &str = "src/products/known";

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed={FOLDER}");
    let mut paths = fs::read_dir(FOLDER)?.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|extension| extension == "yaml"));
    // Where two products describe one thing, the earlier is used.
    paths.sort_by_key(|path| (!path.ends_with("kubernetes.yaml"), path.clone()));
    let mut products: Vec<serde_json::Value> = Vec::new();
    for path in paths {
        let product = serde_saphyr::from_str(&fs::read_to_string(&path)?);
        products.push(product.map_err(|error| format!("{}: {error}", path.display()))?);
    }
    let output = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?).join("products.json");
    Ok(fs::write(output, serde_json::to_string(&products)?)?)
}
