<?php

/** This back end cannot do that. The message names the ones that can. */
class RsUnsupportedException extends RsException
{
}
