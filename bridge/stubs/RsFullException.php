<?php

/** No room, and nothing was changed. The message gives the capacity and how to raise it. */
class RsFullException extends RsException
{
}
