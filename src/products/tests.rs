use super::*;

fn shipped() -> Vec<Product> {
    serde_json::from_str(KNOWN).unwrap()
}

#[test]
fn every_file_ships_as_a_config_file_would_be_read() {
    let folder = std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/src/products/known")).unwrap();
    let shipped: Vec<_> = shipped().iter().map(|product| format!("{product:?}")).collect();
    for path in folder.map(|entry| entry.unwrap().path()) {
        let product: Product = serde_saphyr::from_str(&std::fs::read_to_string(&path).unwrap()).unwrap();
        assert!(!product.name.is_empty() && shipped.contains(&format!("{product:?}")), "{}", path.display());
    }
    assert!(shipped[0].contains(r#"name: "Kubernetes""#));
}

#[test]
fn no_products_pattern_hides_another_products_finalizer() {
    let products = shipped();
    for (place, product) in products.iter().enumerate() {
        for name in product.finalizers.iter().map(|entry| entry.name.to_string()) {
            let mut earlier = products[..place].iter().flat_map(|other| &other.finalizers);
            assert!(!earlier.any(|entry| entry.name.matches(&name)), "{name} of {} is hidden", product.name);
        }
    }
}

#[test]
fn a_users_product_wins() {
    let own =
        "{name: Mine, finalizers: [{name: longhorn.io, controller: my fork, leaks: disks}], shortNames: {hr: hours}}";
    let products = Products::with(vec![serde_saphyr::from_str(own).unwrap()]);
    assert_eq!(products.finalizer("longhorn.io", &Resource::NODES).unwrap().controller, "my fork");
    assert!(products.is_short_name("hr", "hours") && products.is_short_name("no", "nodes"));
}

#[test]
fn a_reference_from_any_kind_stays_within_its_providers_groups() {
    let config = Resource::parse("providerconfigs.aws.upbound.io");
    assert!(all().may_use(&Resource::parse("buckets.s3.aws.upbound.io"), &config));
    assert!(!all().may_use(&Resource::parse("buckets.storage.gcp.upbound.io"), &config));
}

#[test]
fn deployers_are_read_in_full() {
    assert!(is_read_in_full(&Resource::parse("applications.argoproj.io")));
    assert!(!is_read_in_full(&Resource::parse("workflows.argoproj.io")));
}
