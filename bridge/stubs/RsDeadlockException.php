<?php

/**
 * The wait closes a cycle of blocked holders whose locks are bound and never expire; the message shows it.
 * Seen everywhere for a process that waits on itself, and between processes within one shm namespace.
 * A wait with a timeout counts too. One under rsipc_on_wait() does not: another Fiber may yet release.
 */
class RsDeadlockException extends RsException
{
}
