//! Batches.

use cresset::{ErrorKind, Generator, Result, Tensor, data::DataLoader};

use crate::{DEVICES, assert_fails};

#[test]
fn a_loader_gives_every_sample_once_in_an_order_that_the_seed_decides() -> Result<()> {
    for device in DEVICES {
        let numbers = Tensor::arange(10)?.to(device)?;
        let loader = DataLoader::new([numbers.clone(), numbers.neg()?], 4)?;
        let epoch = |loader: &DataLoader<2>| -> Result<Vec<Vec<i64>>> {
            let read = |[number, negative]: [Tensor; 2]| {
                assert_eq!((number.device(), number.add(negative)?.abs()?.sum()?.item_blocking::<i64>()?), (device, 0));
                number.to_vec_blocking()
            };
            loader.iter().map(|batch| read(batch?)).collect()
        };
        assert_eq!(epoch(&loader)?, [vec![0, 1, 2, 3], vec![4, 5, 6, 7], vec![8, 9]]);
        assert_eq!(epoch(&loader.clone().drop_last(true))?.len(), 2);

        let seeded = || loader.clone().shuffle(true).generator(&Generator::new(7));
        let shuffling = seeded();
        let (mut first, second) = (epoch(&shuffling)?.concat(), epoch(&shuffling)?.concat());
        assert!(first != second && first == epoch(&seeded())?.concat());
        first.sort();
        assert_eq!(first, Vec::from_iter(0..10));
        assert_fails(DataLoader::new([numbers, Tensor::ones([3])?], 1), ErrorKind::Shape, "[10], [3]");
    }
    Ok(())
}
