import pytest

from mutations import MUTATIONS, ROOT


@pytest.mark.parametrize("mutation", MUTATIONS, ids=lambda mutation: mutation.fault)
def test_each_fault_of_make_mutations_still_fits_the_source(mutation):
    source = (ROOT / "dicetown_env" / mutation.file).read_text()
    assert mutation.applied_to(source) != source
