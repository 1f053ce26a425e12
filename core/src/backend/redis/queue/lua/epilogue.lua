-- Ends every script, whose body has given `reply`.

if has_changed then
  totals_record = struct.pack(
    TOTALS_FORMAT, paused, extended, pushed, started, done, retried, failures, wait_time, run_time,
    math.max(jobs, 0), math.max(bytes, 0), math.max(kept, 0), math.max(kept_bytes, 0), kept_until, size_limit)
  if jobs <= 0 and paused == 0 then
    redis.call('SET', TOTALS, totals_record, 'PX', math.ceil(math.max(kept_until - now, 0) / 1000) + TOTALS_LIFE)
  else
    redis.call('SET', TOTALS, totals_record)
  end
end
if has_used_time then redis.call('SET', CLOCK, now) end
return reply
