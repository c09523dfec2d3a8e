/*
 * How the scheduler leaves and pauses, as a model for Spin. `test/models/check` runs it.
 *
 * It follows ask_to_leave in src/hip/device/keeper.cpp, pool.h and host_port.h there, and the dispatcher and the
 * port's server in src/hip/host/life. A section under a lock is one step, and memory is sequentially consistent.
 *
 * The host posts threads, each of which ends or first waits for the host's write. A kernel makes one more, through a
 * group. Defining one of the names that start with WITHOUT_ takes a guard out, and Spin must then find a fault.
 */
#define THREADS 2
#define WORKERS 2
#define NEXT(number) (((number) + 1) % 4)

mtype = {down, up, paused, no_wish, with_no_threads, with_threads};

/* The dispatcher. Its `launch` is also what the newest posting names. */
mtype phase = down;
byte launch, posted;
bool is_held, has_group;

/* The port. */
bool is_asked, has_called;
mtype request = no_wish;
byte request_seen;
bool answer_dismisses;

/* The device's end of the port. */
bool is_open, has_news, is_dismissed;
mtype wish = no_wish;
byte wish_seen;

/* The scheduler. Launches on its stream run one after another. */
byte launched, own_launch = 3, present, admitted, blocks;
bool is_closed, has_left = true;
byte seen, queued, running, waiting_for_host;

/* The program. */
byte made, ended;
bool has_written, is_done;

#define HOW_TO_LEAVE (running + queued != 0 -> no_wish : (waiting_for_host != 0 -> with_threads : with_no_threads))

inline bring_up() {
    if
    :: phase != up -> phase = up; launched++
    :: else
    fi
}

inline read_mailbox() {
    if
    :: launch != own_launch -> has_left = true
    :: else -> queued = queued + posted - seen; seen = posted
    fi
}

inline exchange_messages() {
    if
    :: !is_asked ->
        is_dismissed = is_open && answer_dismisses || is_dismissed;
        is_open = has_news || has_called;
        if
        :: is_open ->
            request = wish; request_seen = wish_seen;
#ifndef WITHOUT_ASKING_ONCE
            wish = no_wish;
#endif
            has_news = false; has_called = false; is_asked = true
        :: else
        fi
    :: else
    fi
}

active proctype program() {
    do
    :: atomic { posted < THREADS -> posted++; made++; bring_up() }
    :: atomic { posted == 0 && !is_held -> is_held = true; bring_up() }; posted++; made++; is_held = false
    :: posted == THREADS -> break
    od;
    /* The group's destructor waits for the kernel's thread, which never waits for the host. */
    atomic { has_group = true; bring_up() };
    atomic { queued++; made++ };
    has_written = true;
    atomic { ended == made -> has_group = false };
    is_done = true
}

active proctype service_thread() {
    byte calls;
end:
    do
    :: atomic { phase == paused -> bring_up() }
    :: atomic { phase == up && calls < 1 -> calls++; has_called = true }
    :: atomic {
        phase == up && is_asked ->
        answer_dismisses = request != no_wish && !is_held;
#ifndef WITHOUT_COUNT_CHECK
        answer_dismisses = answer_dismisses && request_seen == posted;
#endif
        is_asked = false;
        if
        :: answer_dismisses ->
            /* No thread runs without a keeper, and a wait for the device covers all that the host has posted. */
            assert(running == 0 && admitted == 0 && seen == posted);
#ifdef WITHOUT_GROUP_COUNT
            phase = (request == with_threads -> paused : down);
#else
            phase = (request == with_threads || has_group -> paused : down);
#endif
            launch = NEXT(launch);
            assert(phase == paused || ended == made)
        :: else
        fi
    }
    od
}

active [WORKERS] proctype worker() {
    byte of_launch = 3;
end:
    do
    :: atomic { of_launch != own_launch -> of_launch = own_launch };
        /* It counts itself in first, and only then looks whether the pool is closed. */
check_in:
        present++;
        if
        :: is_closed || has_left -> present--
        :: atomic { !is_closed && !has_left -> admitted++ };
            do
            :: atomic { is_closed || has_left -> break }
            :: atomic { !is_closed && !has_left && (posted != seen || launch != own_launch) -> read_mailbox() }
            :: !is_closed && !has_left && queued != 0 ->
                if
                :: atomic { queued != 0 -> queued--; running++ };
                    if
                    :: atomic { running--; ended++ }
                    :: atomic { !has_written -> running--; waiting_for_host++ }
                    fi
                :: queued == 0
                fi
            :: atomic { !is_closed && !has_left && has_written && waiting_for_host != 0 -> waiting_for_host--; queued++ }
            od;
            atomic { admitted--; present-- }
        fi;
        if
        :: atomic { has_left -> blocks-- }
        :: !is_closed && !has_left -> goto check_in
        fi
    od
}

active proctype keeper() {
    byte seen_before;
    mtype what;
end:
    do
    :: atomic {
        launched != 0 && blocks == 0 ->
        launched--; own_launch = NEXT(own_launch); blocks = WORKERS;
        has_left = false; is_closed = false; is_dismissed = false
       };
        do
        :: has_left -> break
        :: atomic { !has_left && !is_asked && (is_open || has_called || has_news) -> exchange_messages() }
        /* This is only a hint, which may be out of date by the next step. A due sweep keeps the keeper from asking. */
        :: atomic { !has_left && present != 0 && HOW_TO_LEAVE != no_wish && !(has_written && waiting_for_host != 0) -> seen_before = seen };
#ifdef WITHOUT_CLOSING
            skip;
#else
            is_closed = true;
            present == 0;
#endif
            what = HOW_TO_LEAVE;
            if
            :: what != no_wish ->
                atomic { wish = what; wish_seen = seen_before; has_news = true; is_dismissed = false; exchange_messages() };
                do
                :: atomic { read_mailbox() };
                    if
                    :: has_left || seen != seen_before -> break
                    :: else -> atomic { exchange_messages() }
                    fi;
                    if
                    :: !is_open && !is_dismissed -> break
                    :: else
                    fi
                od
            :: else
            fi;
            atomic { is_closed = has_left; what = no_wish; seen_before = 0 }
        od
    od
}

/* Every thread ends, and the scheduler then stays down. */
ltl all_end { <>[] (is_done && phase == down && ended == made) }
