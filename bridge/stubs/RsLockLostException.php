<?php

/** The caller counted on a hold that has ended: it expired, was forced, or its back end lost it. */
class RsLockLostException extends RsException
{
    /** What the callback returned, when one ran to its end. */
    public function result(): mixed
    {
    }
}
