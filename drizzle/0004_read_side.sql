ALTER TABLE "installation" ADD COLUMN "trust" jsonb DEFAULT '{"state":"trusted"}'::jsonb NOT NULL;--> statement-breakpoint
ALTER TABLE "installation" ADD COLUMN "idle_through" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "installation" ADD COLUMN "idle_quiet_through" bigint DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "installation" ADD COLUMN "idle_advanced_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "streams" ADD COLUMN "idle_after" bigint;--> statement-breakpoint
ALTER TABLE "streams" ADD COLUMN "rechecked" bigint[] DEFAULT '{}' NOT NULL;--> statement-breakpoint
UPDATE "installation" SET "trust" = CASE
	WHEN "halt_reason" IS NOT NULL THEN jsonb_build_object('state', 'halted', 'reason', "halt_reason",
		'after', least(coalesce("shared_through_ledger", 0), ("dispute" ->> 'after')::integer))
	WHEN "dispute" IS NOT NULL THEN "dispute" || '{"state": "disputed"}'
	ELSE "trust" END;--> statement-breakpoint
UPDATE "streams" SET "rechecked" = array_fill((greatest(1, "rechecked_through" - 119)::bigint << 32) - 1, ARRAY[3])
	WHERE "rechecked_through" IS NOT NULL;--> statement-breakpoint
ALTER TABLE "installation" DROP COLUMN "dispute";--> statement-breakpoint
ALTER TABLE "installation" DROP COLUMN "halt_reason";--> statement-breakpoint
ALTER TABLE "installation" DROP COLUMN "shared_through_ledger";--> statement-breakpoint
ALTER TABLE "installation" DROP COLUMN "is_check_wanted";--> statement-breakpoint
ALTER TABLE "streams" DROP COLUMN "halt_reason";--> statement-breakpoint
ALTER TABLE "streams" DROP COLUMN "rechecked_through";