CREATE TABLE "restores" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "restores_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	"epoch" integer NOT NULL,
	"restored_through_time" timestamp with time zone NOT NULL,
	"restored_through_ledger" integer,
	"cause" text,
	"wallet_rules" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "write_counter" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"count" bigint NOT NULL,
	"timeline" text,
	CONSTRAINT "write_counter_has_one_row" CHECK ("write_counter"."id")
);
--> statement-breakpoint
ALTER TABLE "deposits" DROP CONSTRAINT "deposits_credit_names_a_customer";--> statement-breakpoint
ALTER TABLE "tokens" ADD COLUMN "suspended_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "addresses" ADD COLUMN "memo_text_added_at" timestamp with time zone;--> statement-breakpoint
ALTER TABLE "deliveries" ADD COLUMN "throttles" integer DEFAULT 0 NOT NULL;--> statement-breakpoint
ALTER TABLE "endpoints" ADD COLUMN "headers" "bytea";--> statement-breakpoint
ALTER TABLE "endpoints" ADD COLUMN "rate_limit" real;--> statement-breakpoint
ALTER TABLE "heartbeats" ADD COLUMN "findings" json DEFAULT '[]'::json NOT NULL;--> statement-breakpoint
ALTER TABLE "installation" ADD COLUMN "uid" uuid DEFAULT gen_random_uuid() NOT NULL;--> statement-breakpoint
ALTER TABLE "streams" ADD COLUMN "before_start" "int8multirange" DEFAULT '{}' NOT NULL;--> statement-breakpoint
ALTER TABLE "streams" ADD COLUMN "settled_by_hand" "int8multirange" DEFAULT '{}' NOT NULL;--> statement-breakpoint
CREATE INDEX "dead_letters_dismissed" ON "dead_letters" USING btree ("stream_id") WHERE "dead_letters"."dismissed";--> statement-breakpoint
ALTER TABLE "deposits" ADD CONSTRAINT "deposits_credit_names_a_customer" CHECK (not "deposits"."credited" or ("deposits"."customer_ref" is not null and coalesce("deposits"."quarantine_reason" = 'possibly_settled', true)));--> statement-breakpoint
-- Provider faults now travel with each process's heartbeat.
DELETE FROM "alarms" WHERE "kind" = 'provider';--> statement-breakpoint
UPDATE "streams" SET "settled_by_hand" = "accepted_gaps" WHERE NOT isempty("accepted_gaps");--> statement-breakpoint
-- The wallets' settings at an earlier restore were not kept, so today's stand in for them.
INSERT INTO "restores" ("at", "epoch", "restored_through_time", "restored_through_ledger", "wallet_rules")
SELECT coalesce((SELECT max("at") FROM "audit_log" WHERE "subject" = 'database' AND "action" = 'database.restored'), "restored_through_time"),
	"epoch", "restored_through_time", "restored_through_ledger",
	(SELECT coalesce(jsonb_object_agg("stream_id", jsonb_build_object('assets', "assets", 'minAmounts', "min_amounts", 'numericTextMemos', "numeric_text_memos")), '{}') FROM "wallets")
FROM "installation" WHERE "restored_through_time" IS NOT NULL;--> statement-breakpoint
ALTER TABLE "streams" DROP COLUMN "is_issuer";