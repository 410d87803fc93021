// SPDX-License-Identifier: MIT
// Threads, channels, unwinding, and a child whose stack overflow the runtime reports.
use std::os::unix::process::ExitStatusExt;
use std::sync::{mpsc, Arc, Mutex};
use std::{env, process, ptr, thread};

fn descend(depth: u64) -> u64 {
    let frame = [depth; 64];
    if depth == u64::MAX {
        return 0;
    }
    descend(depth + 1) + unsafe { ptr::read_volatile(&frame)[7] }
}

fn main() {
    if env::args().len() > 1 {
        println!("{}", descend(0));
    }
    let total = Arc::new(Mutex::new(0u64));
    let (sender, receiver) = mpsc::channel();
    let workers: Vec<_> = (0..6u64)
        .map(|number| {
            let (total, sender) = (total.clone(), sender.clone());
            thread::spawn(move || {
                for i in 0..20_000 {
                    *total.lock().unwrap() += i;
                    sender.send(i * number).unwrap();
                }
                assert!(number % 2 == 0, "odd workers panic");
            })
        })
        .collect();
    drop(sender);
    let received: u64 = receiver.iter().sum();
    let panics = workers.into_iter().filter_map(|worker| worker.join().err()).count();
    let child = process::Command::new(env::current_exe().unwrap()).arg("overflow").output().unwrap();
    let reported = String::from_utf8_lossy(&child.stderr).contains("overflowed its stack");
    println!("{} {} {}", received, total.lock().unwrap(), panics);
    println!("{:?} {}", child.status.signal(), reported);
}
