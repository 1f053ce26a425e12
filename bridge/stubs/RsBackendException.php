<?php

/** The back end is unreachable, not permitted, damaged or of an unknown format. Never shows a password. */
class RsBackendException extends RsException
{
    /** True when the command was sent and its reply was lost. */
    public function mayHaveRun(): bool
    {
    }
}
