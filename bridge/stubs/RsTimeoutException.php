<?php

/** A wait ran out. The message names what was awaited and, where known, who holds it. */
class RsTimeoutException extends RsException
{
}
