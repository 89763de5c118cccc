// Read this file first. It has the three ways into a kernel, each of which unfolds the grid and calls KERNEL.
//
// All the files share one namespace, and a shader gets only the items that it uses. What no file defines comes from the
// kernel's `Launch` in `src/gpu/kernels/`:
//
//   name                    is                                             from
//   p.length                a parameter                                    count, counts, words, float
//   FOLD, CENTERED          another name, or true or false                 define, flag
//   input_load, out_store   the functions of `operand.wgsl`                input, output, operand and their kin
//   kept_input(i)           where element i of the walk `kept` is in       walk
//                           the operand `input`
//   T, T_add                the compute type, and its functions            new
//
// `src/gpu/library.rs` drops comments and indentation as the crate compiles, so they cost no download, though names do.
// It takes each unindented line to start an item, so all other lines of an item but its closing brace are indented.

const LANES = 256u;
const NOWHERE = 0xffffffffu;
// A quad is four neighbouring elements, and these are their places from the first.
const QUAD = vec4(0u, 1u, 2u, 3u);

@group(0) @binding(0) var<uniform> p: Parameters;

struct Invocation {
    @builtin(workgroup_id) group: vec3u,
    @builtin(num_workgroups) grid: vec3u,
}

fn group_of(call: Invocation) -> u32 { return p.first_group + call.group.y * call.grid.x + call.group.x; }

// One thread for each task.
@compute @workgroup_size(LANES) fn main_threads(call: Invocation, @builtin(local_invocation_index) lane: u32) {
    let task = group_of(call) * LANES + lane;
    if task < p.tasks { KERNEL(task); }
}

// One workgroup for each task.
@compute @workgroup_size(LANES) fn main_groups(call: Invocation, @builtin(local_invocation_index) lane: u32) {
    let task = group_of(call);
    if task < p.tasks { KERNEL(task, lane); }
}

// A thread's task, its number in the task's team, and its number in the workgroup.
struct Seat {
    task: u32,
    member: u32,
    lane: u32,
}

// One team of `p.team` threads for each task. A team's members sit `p.spacing` lanes apart.
@compute @workgroup_size(LANES) fn main_teams(call: Invocation, @builtin(local_invocation_index) lane: u32) {
    let task = group_of(call) * (LANES / p.team) + select(lane % p.spacing, lane / p.team, p.spacing == 1u);
    // Spare threads must still reach the barriers, so they get a member number that is past the end of every loop.
    let member = select(0x7fffffffu, lane / p.spacing % p.team, task < p.tasks);
    KERNEL(Seat(min(task, p.tasks - 1u), member, lane));
}

// TAIL runs the pointwise statements that fusion has added to the launch, for one element. Here there is nothing else.
fn kernel_map(i: u32) { TAIL(i); }

// The two meanings of POSITION, for kernels that refine a list of positions in passes.
fn fresh_position(slot: u32, fresh: u32) -> u32 { return fresh; }
fn earlier_position(slot: u32, fresh: u32) -> u32 { return u32(earlier_load(slot)); }

var<workgroup> team_shares: array<SHARE, LANES>;

// TEAM_TOTAL combines the shares of a team, and gives every member the result. A team of one needs neither barriers nor
// workgroup memory, without which a shader is several times quicker to compile.
fn lone_total(seat: Seat, share: SHARE) -> SHARE { return share; }

fn tree_total(seat: Seat, share: SHARE) -> SHARE {
    let member = seat.lane / p.spacing % p.team;
    workgroupBarrier();
    team_shares[seat.lane] = share;
    workgroupBarrier();
    for (var reach = p.team / 2u; reach > 0u; reach /= 2u) {
        if member < reach {
            team_shares[seat.lane] = COMBINE(team_shares[seat.lane], team_shares[seat.lane + reach * p.spacing]);
        }
        workgroupBarrier();
    }
    return team_shares[seat.lane - member * p.spacing];
}
