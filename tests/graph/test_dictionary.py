import pyarrow as pa
from hypothesis import given
from hypothesis import strategies as st

from distgw.core.digest import digest_json
from distgw.core.labels import digest_labels
from distgw.graph.dictionary import Spans, TextDictionary, sorted_order

TEXTS = st.lists(
    st.builds(str.__add__, st.sampled_from(["", "a long prefix/"]), st.text("ab\0é", max_size=12)),
    max_size=60,
)


def arrow(texts):
    return pa.array(["unseen", *texts], pa.large_string())[1:]


@given(first=TEXTS, second=TEXTS, wanted=TEXTS)
def test_it_agrees_with_a_dict(first, second, wanted):
    dictionary, codes = TextDictionary(), {}
    for texts in (first, second):
        expected = [codes.setdefault(text, len(codes)) for text in texts]
        assert dictionary.add(Spans.of(arrow(texts))).tolist() == expected
    assert dictionary.find(Spans.of(arrow(wanted))).tolist() == [codes.get(t, -1) for t in wanted]
    assert dictionary.texts.to_pylist() == [*codes]
    assert dictionary.texts.take(sorted_order(dictionary.texts)).to_pylist() == sorted(codes)


@given(texts=st.lists(st.text("ab /") | st.text(), min_size=1))
def test_fingerprints_do_not_depend_on_how_text_is_held(texts):
    assert digest_labels(arrow(texts)) == digest_json(texts)
