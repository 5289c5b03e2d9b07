-- Counts deposits by hour and outcome as they change, so that the console and the metrics need not scan them.
CREATE FUNCTION deposit_outcome(status text, dismissed boolean, quarantine_reason text) RETURNS text
LANGUAGE sql IMMUTABLE PARALLEL SAFE RETURN CASE
	WHEN status = 'reversed' THEN 'reversed'
	WHEN dismissed THEN 'dismissed'
	WHEN quarantine_reason = 'below_minimum' THEN 'dust'
	WHEN quarantine_reason IS NOT NULL THEN 'quarantined'
	WHEN status = 'pending' THEN 'pending'
	ELSE 'credited'
END;
--> statement-breakpoint
CREATE FUNCTION tally_deposits() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	INSERT INTO deposit_tally_changes (hour, outcome, deposits)
	SELECT date_bin('1 hour', ledger_closed_at, timestamptz 'epoch'), deposit_outcome(status, dismissed, quarantine_reason), count(*) * TG_ARGV[0]::integer
	FROM changed GROUP BY 1, 2;
	RETURN NULL;
END $$;
--> statement-breakpoint
CREATE TRIGGER tally_inserted AFTER INSERT ON deposits REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tally_deposits(1);
--> statement-breakpoint
CREATE TRIGGER tally_updated_to AFTER UPDATE ON deposits REFERENCING NEW TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tally_deposits(1);
--> statement-breakpoint
CREATE TRIGGER tally_updated_from AFTER UPDATE ON deposits REFERENCING OLD TABLE AS changed FOR EACH STATEMENT EXECUTE FUNCTION tally_deposits('-1');
