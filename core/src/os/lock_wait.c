/* The body of a thread that can be cancelled in a system call. It is in C because cancelling unwinds
 * the thread's stack, which Rust does not allow through its own frames. */

#define _GNU_SOURCE
#include <pthread.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The start of `Call` in lock_wait.rs. */
struct call {
    long number;
    long arguments[3];
    long result;
    void (*finish)(void *call);
};

/* Calls `finish` exactly once, cancelled or not. */
void *rsipc_run_call(void *argument)
{
    struct call *call = argument;

    prctl(PR_SET_NAME, "rsipc-wait");
    pthread_cleanup_push(call->finish, call);
    /* flock() is no cancellation point. Nothing in between has state that cancelling could damage. */
    pthread_setcanceltype(PTHREAD_CANCEL_ASYNCHRONOUS, NULL);
    call->result = syscall(call->number, call->arguments[0], call->arguments[1], call->arguments[2]);
    pthread_setcanceltype(PTHREAD_CANCEL_DEFERRED, NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    pthread_cleanup_pop(1);
    return NULL;
}
