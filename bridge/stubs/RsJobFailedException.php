<?php

/** From RsQueue::await(): the job failed for good. */
class RsJobFailedException extends RsException
{
}
