//! A run folder's `results.csv` and `report.html`. They are made from the folder alone, so every
//! command writes the same page.

use bootbench_record::folder::Report as File;
use bootbench_report::render::Report;
use bootbench_results::{Input, Results};
use bootbench_runner::Store;

use crate::against::Stored;
use crate::compare::{self, Compared};
use crate::ending::Failure;
use crate::judging::RunJudging;
use crate::notice::Notice;
use crate::user::User;

/// `own` are the folder's results.
pub fn keep_reports(store: &Store, own: &Results, user: &dyn User) -> Result<(), Failure> {
    store.put_report(File::CSV, &bootbench_results::to_csv(own))?;
    keep_page(store, own, user)
}

/// Results too poor for a page get none: the report on standard output says why.
pub fn keep_page(store: &Store, own: &Results, user: &dyn User) -> Result<(), Failure> {
    let root = store.folder().root();
    let judging = RunJudging::of(root)?;
    let (folder, options) = (Input::unnamed(root), &judging.options);
    let page_of = |compared: Compared| compared.comparison.page(&compared.next_steps);
    let page = match (&judging.against, Stored::kept_in(&judging)) {
        _ if judging.attribution => compare::attributed(&[folder], own, options)
            .map(|found| found.attribution.page(&found.next_steps)),
        (_, Some(stored)) => {
            let results = stored.beside(own.clone(), &store.stored_plan()?.unwrap_or_default());
            compare::judged(&[stored.input(), folder], &results, options).map(page_of)
        }
        (Some(_), None) => {
            user.tell(Notice::PageKept(store.folder().report_path(File::HTML)));
            return Ok(());
        }
        (None, None) => compare::judged(&[folder], own, options).map(page_of),
    };
    if let Ok(page) = page {
        user.tell(Notice::Wrote(store.put_report(File::HTML, &page)?));
    }
    Ok(())
}
