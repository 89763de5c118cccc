//! A profile's totals by name, laid out like the table of PyTorch's `key_averages`.

use std::fmt::Write;

use super::{Event, EventKind, Profile};

/// The events of one name.
#[derive(Default)]
struct Row {
    name: String,
    calls: usize,
    self_cpu: f64,
    total: Total,
}

/// What an event took, together with its parts.
#[derive(Clone, Copy, Default)]
struct Total {
    cpu: f64,
    gpu: f64,
    /// Allocated, less freed.
    bytes: f64,
}

impl Total {
    fn add(&mut self, other: Self) {
        *self = Self { cpu: self.cpu + other.cpu, gpu: self.gpu + other.gpu, bytes: self.bytes + other.bytes };
    }
}

impl Profile {
    /// A row for each op, kernel, node and scope, with those that took the most time of their own first.
    #[cold]
    pub fn table(&self) -> String {
        let (mut rows, all) = self.rows();
        let width = rows.iter().fold(4, |width, row| row.name.chars().count().max(width));
        let line = |name: &str, cells: [&str; 7]| {
            cells.iter().fold(format!("{name:width$}"), |line, cell| format!("{line}{cell:>12}")) + "\n"
        };
        let rule = "-".repeat(width + 7 * 12) + "\n";
        let headings = ["Self CPU %", "Self CPU", "CPU total", "CPU avg", "GPU total", "Memory", "# of Calls"];
        let mut text = line("Name", headings) + &rule;
        // Picks the longest each time: `sort` would add kilobytes to the download, for a few dozen rows.
        while let Some(first) =
            (0..rows.len()).reduce(|a, b| if rows[b].own_time() > rows[a].own_time() { b } else { a })
        {
            let Row { name, calls, self_cpu, total } = rows.remove(first);
            let share = format!("{:.1}%", 100.0 * self_cpu / all.cpu.max(f64::MIN_POSITIVE));
            let (own, average) = (time(self_cpu), time(total.cpu / calls as f64));
            let (cpu, gpu, memory) = (time(total.cpu), time(total.gpu), size(total.bytes));
            text += &line(&name, [&share, &own, &cpu, &average, &gpu, &memory, &calls.to_string()]);
        }
        _ = writeln!(text, "{rule}Self CPU time total: {}\nSelf GPU time total: {}", time(all.cpu), time(all.gpu));
        if self.dropped > 0 {
            _ = writeln!(text, "The last {} events were left out.", self.dropped);
        }
        text
    }

    /// The rows, and the total of the whole profile.
    fn rows(&self) -> (Vec<Row>, Total) {
        let (mut rows, whole) = (Vec::<Row>::new(), self.events.len());
        let mut parts = vec![Total::default(); whole + 1];
        // An event's parts come after it.
        for (index, event) in self.events.iter().enumerate().rev() {
            let mut total = parts[index];
            let mut self_cpu = (event.duration - total.cpu).max(0.0);
            total.cpu = event.duration;
            let mut passed_up = total;
            match &event.kind {
                EventKind::Dispatch { gpu: Some(ran), .. } => {
                    total.gpu = ran.end - ran.start;
                    passed_up = total;
                }
                EventKind::Memory { bytes, .. } if event.name == "allocate" => passed_up.bytes = *bytes as f64,
                EventKind::Memory { bytes, .. } if event.name == "free" => passed_up.bytes = -(*bytes as f64),
                // Waiting is not work, and may overlap it.
                EventKind::Read => (self_cpu, passed_up.cpu) = (0.0, 0.0),
                _ => {}
            }
            parts[event.parent.unwrap_or(whole)].add(passed_up);

            let Some(name) = row_name(event) else { continue };
            let at = rows.iter().position(|row| row.name == name).unwrap_or(rows.len());
            if at == rows.len() {
                rows.push(Row { name, ..Row::default() });
            }
            rows[at].calls += 1;
            rows[at].self_cpu += self_cpu;
            rows[at].total.add(total);
        }
        (rows, parts[whole])
    }
}

impl Row {
    fn own_time(&self) -> f64 {
        self.self_cpu + if self.name.starts_with("gpu::") { self.total.gpu } else { 0.0 }
    }
}

fn row_name(event: &Event) -> Option<String> {
    let floor = match event.kind {
        EventKind::Scope | EventKind::Op { .. } | EventKind::Backward { .. } => "",
        EventKind::Kernel => "cpu::",
        EventKind::Dispatch { .. } => "gpu::",
        EventKind::Submit | EventKind::Read => "queue::",
        EventKind::Mark { .. } | EventKind::Node { .. } | EventKind::Memory { .. } => return None,
    };
    Some(format!("{floor}{}", event.name))
}

fn time(microseconds: f64) -> String {
    scaled(microseconds, 1e3, &["us", "ms", "s"])
}

fn size(bytes: f64) -> String {
    scaled(bytes, 1024.0, &["B", "KiB", "MiB", "GiB"])
}

/// `value` in the largest of `units` that it fills.
fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    match units {
        _ if value == 0.0 => "-".into(),
        [_, larger @ ..] if value.abs() >= step && !larger.is_empty() => scaled(value / step, step, larger),
        _ => format!("{value:.1} {}", units[0]),
    }
}
