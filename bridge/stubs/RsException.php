<?php

/** What every exception of rsipc extends. */
class RsException extends RuntimeException
{
}
