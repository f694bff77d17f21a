use pollster::FutureExt;

use super::{actor, add, assert_indexes_agree, edit, ids, memory_store, new_task};
use crate::*;

#[test]
fn queries_ignore_case_accents_and_width_and_match_unspaced_scripts_anywhere() {
    let store = memory_store();
    let titles = [
        "Fix the CAFÉ menu",
        "re\u{301}sume\u{301} Straße Øre",
        "東京都のデータベースを修正",
        "东京和京都的ＡＰＩ",
        "parse_args() in auth.rs",
        "로그인 오류",
        "かき שָׁלוֹם",
    ];
    titles.into_iter().for_each(|title| drop(add(&store, new_task(title)).unwrap()));
    let cases: [(&str, &[u64]); 19] = [
        ("cafe", &[1]),
        ("Caf MEN", &[1]),
        ("cafe resume", &[]),
        ("afe", &[]),
        ("résumé strasse ore", &[2]),
        ("京", &[3, 4]),
        ("京都", &[3, 4]),
        ("東京都", &[3]),
        ("东京都", &[]),
        ("データベース", &[3]),
        ("ﾃﾞｰﾀ", &[3]),
        ("正", &[3]),
        ("api", &[4]),
        ("parse_args", &[5]),
        ("auth.rs", &[5]),
        ("로그", &[6]),
        ("שלום", &[7]),
        ("がき", &[]),
        ("  ", &[1, 2, 3, 4, 5, 6, 7]),
    ];

    // Before and after the words are filed.
    for filler in [0, 200] {
        store.add_tasks(actor(1), vec![new_task("filler"); filler]).block_on().unwrap();
        for (query, expected) in cases {
            let page = store
                .read()
                .unwrap()
                .page(&Filter { query: Some(query.into()), ..Filter::default() }, None, 7)
                .unwrap();
            assert_eq!(ids(&page), expected, "{query}");
        }
    }
}

#[test]
fn a_common_word_is_added_and_removed_anywhere_among_its_chunks() {
    let store = memory_store();
    let plan = (0..1000).map(|n| new_task(if n % 3 == 0 { "other" } else { "common" }));
    store.add_tasks(actor(1), plan.collect()).block_on().unwrap();

    for (ids, title) in [(1..=1000, "common"), (300..=800, "other"), (350..=500, "common")] {
        for id in ids {
            edit(&store, id, TaskEdit { title: Some(title.into()), ..TaskEdit::default() })
                .unwrap();
        }
        assert_indexes_agree(&store);
    }
}
