//! Tensors print as they do in PyTorch.

use cresset::{Result, io::Data};

use crate::ANSWERS;

#[test]
fn the_text_is_pytorchs() -> Result<()> {
    for case in ANSWERS.get("printing")?.as_list()? {
        let [Data::Tensor(tensor), Data::Text(text)] = case.as_list()? else { panic!("{case:?}") };
        assert_eq!(&tensor.to_string(), text);
    }
    Ok(())
}
