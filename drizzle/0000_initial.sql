CREATE TABLE "tokens" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "tokens_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"name" text COLLATE "C" NOT NULL,
	"role" text NOT NULL,
	"digest" text COLLATE "C" NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"revoked_at" timestamp with time zone,
	CONSTRAINT "tokens_name_unique" UNIQUE("name"),
	CONSTRAINT "tokens_digest_unique" UNIQUE("digest")
);
--> statement-breakpoint
CREATE TABLE "addresses" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "addresses_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"stream_id" integer NOT NULL,
	"customer_ref" text COLLATE "C" NOT NULL,
	"muxed_id" numeric(20, 0) NOT NULL,
	"memo_text" text COLLATE "C",
	"metadata" json,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "addresses_muxed_id_is_u64" CHECK ("addresses"."muxed_id" between 0 and 18446744073709551615)
);
--> statement-breakpoint
CREATE TABLE "deposit_tallies" (
	"hour" timestamp with time zone NOT NULL,
	"outcome" text NOT NULL,
	"deposits" bigint NOT NULL,
	CONSTRAINT "deposit_tallies_hour_outcome_pk" PRIMARY KEY("hour","outcome")
);
--> statement-breakpoint
CREATE TABLE "deposit_tally_changes" (
	"hour" timestamp with time zone NOT NULL,
	"outcome" text NOT NULL,
	"deposits" bigint NOT NULL
);
--> statement-breakpoint
CREATE TABLE "deposits" (
	"id" uuid PRIMARY KEY NOT NULL,
	"operation_id" bigint NOT NULL,
	"ledger_closed_at" timestamp with time zone NOT NULL,
	"recorded_at" timestamp with time zone DEFAULT now() NOT NULL,
	"stream_id" integer NOT NULL,
	"epoch" integer NOT NULL,
	"rank" integer NOT NULL,
	"ledger" integer GENERATED ALWAYS AS ((operation_id >> 32)::integer) STORED NOT NULL,
	"operation_index" integer GENERATED ALWAYS AS ((operation_id & 4095)::integer - 1) STORED NOT NULL,
	"placed" boolean DEFAULT true,
	"credited" boolean NOT NULL,
	"dismissed" boolean DEFAULT false NOT NULL,
	"status" text NOT NULL,
	"asset" text COLLATE "C" NOT NULL,
	"amount_stroops" numeric(39, 0) NOT NULL,
	"tx_hash" text COLLATE "C" NOT NULL,
	"outer_tx_hash" text COLLATE "C",
	"sender" text COLLATE "C",
	"muxed_id" numeric(20, 0),
	"memo_type" text NOT NULL,
	"memo" "bytea",
	"customer_ref" text COLLATE "C",
	"attributed_by" text,
	"suggested_customer_ref" text,
	"quarantine_reason" text,
	"provider" text NOT NULL,
	"raw" text NOT NULL,
	CONSTRAINT "deposits_amount_is_positive" CHECK ("deposits"."amount_stroops" > 0),
	CONSTRAINT "deposits_credit_names_a_customer" CHECK (not "deposits"."credited" or ("deposits"."customer_ref" is not null and "deposits"."quarantine_reason" is null))
);
--> statement-breakpoint
CREATE TABLE "wallets" (
	"stream_id" integer PRIMARY KEY NOT NULL,
	"assets" text[] NOT NULL,
	"min_amounts" jsonb NOT NULL,
	"numeric_text_memos" boolean NOT NULL
);
--> statement-breakpoint
CREATE TABLE "alarms" (
	"kind" text NOT NULL,
	"subject" text NOT NULL,
	"message" text NOT NULL,
	"raised_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "alarms_kind_subject_pk" PRIMARY KEY("kind","subject")
);
--> statement-breakpoint
CREATE TABLE "checkpoints" (
	"sequence" integer PRIMARY KEY NOT NULL,
	"hash" text NOT NULL,
	"closed_at" timestamp with time zone NOT NULL,
	"provider" text NOT NULL,
	"taken_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "deliveries" (
	"event_seq" bigint NOT NULL,
	"due_at" timestamp with time zone DEFAULT now(),
	"scheduled_at" timestamp with time zone,
	"not_before" timestamp with time zone,
	"first_failed_at" timestamp with time zone,
	"failures" integer DEFAULT 0 NOT NULL,
	"retries_used" integer DEFAULT 0 NOT NULL,
	"failed_early" boolean DEFAULT false NOT NULL,
	"endpoint_id" text COLLATE "C" NOT NULL,
	CONSTRAINT "deliveries_event_seq_endpoint_id_pk" PRIMARY KEY("event_seq","endpoint_id")
);
--> statement-breakpoint
CREATE TABLE "delivery_attempts" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "delivery_attempts_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"event_seq" bigint,
	"started_at" timestamp with time zone NOT NULL,
	"duration_ms" integer NOT NULL,
	"status_code" integer,
	"endpoint_id" text COLLATE "C" NOT NULL,
	"error" text,
	"response" text
);
--> statement-breakpoint
CREATE TABLE "endpoints" (
	"id" text COLLATE "C" PRIMARY KEY NOT NULL,
	"url" text NOT NULL,
	"event_types" text[],
	"wallet_id" integer,
	"contract_id" integer,
	"creator" text,
	"secret" "bytea" NOT NULL,
	"previous_secret" "bytea",
	"previous_secret_until" timestamp with time zone,
	"is_failing" boolean DEFAULT false NOT NULL,
	"failures_since" timestamp with time zone,
	"probe_at" timestamp with time zone,
	"last_success_at" timestamp with time zone,
	"last_accepted_seq" bigint,
	"backlog_through" timestamp with time zone,
	"paced_through" timestamp with time zone,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"deleted_at" timestamp with time zone
);
--> statement-breakpoint
CREATE TABLE "event_batches" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "event_batches_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"feed_position" bigint,
	"feed_mark" uuid,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL
);
--> statement-breakpoint
CREATE TABLE "events" (
	"seq" bigint PRIMARY KEY NOT NULL,
	"stream_id" integer,
	"id" text COLLATE "C" NOT NULL,
	"type" text NOT NULL,
	"creator" text,
	"body" text NOT NULL,
	CONSTRAINT "events_id_unique" UNIQUE("id")
);
--> statement-breakpoint
CREATE TABLE "audit_log" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "audit_log_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"at" timestamp with time zone DEFAULT now() NOT NULL,
	"actor" text NOT NULL,
	"action" text NOT NULL,
	"subject" text COLLATE "C" NOT NULL,
	"detail" jsonb NOT NULL
);
--> statement-breakpoint
CREATE TABLE "dead_letters" (
	"id" bigint PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "dead_letters_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 9223372036854775807 START WITH 1 CACHE 1),
	"stream_id" integer NOT NULL,
	"epoch" integer NOT NULL,
	"position" bigint NOT NULL,
	"after" bigint,
	"kind" text NOT NULL,
	"cause" text NOT NULL,
	"provider" text NOT NULL,
	"raw" text NOT NULL,
	"digest" text NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	"resolved_at" timestamp with time zone,
	"dismissed" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "heartbeats" (
	"service" text NOT NULL,
	"instance" text NOT NULL,
	"seen_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "heartbeats_service_instance_pk" PRIMARY KEY("service","instance")
);
--> statement-breakpoint
CREATE TABLE "installation" (
	"id" boolean PRIMARY KEY DEFAULT true NOT NULL,
	"passphrase" text NOT NULL,
	"epoch" integer DEFAULT 1 NOT NULL,
	"tip_ledger" integer,
	"tip_seen_at" timestamp with time zone,
	"dispute" jsonb,
	"halt_reason" text,
	"shared_through_ledger" integer,
	"is_check_wanted" boolean DEFAULT false NOT NULL,
	"restored_through_time" timestamp with time zone,
	"restored_through_ledger" integer,
	CONSTRAINT "installation_has_one_row" CHECK ("installation"."id")
);
--> statement-breakpoint
CREATE TABLE "streams" (
	"id" integer PRIMARY KEY GENERATED ALWAYS AS IDENTITY (sequence name "streams_id_seq" INCREMENT BY 1 MINVALUE 1 MAXVALUE 2147483647 START WITH 1 CACHE 1),
	"address" text COLLATE "C" NOT NULL,
	"kind" text NOT NULL,
	"generation" text DEFAULT substr(gen_random_uuid()::text, 1, 8) NOT NULL,
	"epoch" integer NOT NULL,
	"start" bigint NOT NULL,
	"covered" "int8multirange" DEFAULT '{}' NOT NULL,
	"gaps" "int8multirange" DEFAULT '{}' NOT NULL,
	"quiet" "int8multirange" DEFAULT '{}' NOT NULL,
	"accepted_gaps" "int8multirange" DEFAULT '{}' NOT NULL,
	"is_issuer" boolean DEFAULT false NOT NULL,
	"paused" boolean DEFAULT false NOT NULL,
	"halt_reason" text,
	"backlog_since" timestamp with time zone,
	"backlog_ledgers" integer,
	"rechecked_at" timestamp with time zone DEFAULT now() NOT NULL,
	"rechecked_through" integer,
	"advanced_at" timestamp with time zone DEFAULT now() NOT NULL,
	"created_at" timestamp with time zone DEFAULT now() NOT NULL,
	CONSTRAINT "streams_address_unique" UNIQUE("address")
);
--> statement-breakpoint
CREATE TABLE "contract_events" (
	"id" uuid PRIMARY KEY NOT NULL,
	"position" bigint NOT NULL,
	"ledger_closed_at" timestamp with time zone NOT NULL,
	"stream_id" integer NOT NULL,
	"epoch" integer NOT NULL,
	"event_index" integer NOT NULL,
	"sets_price" boolean NOT NULL,
	"type" text,
	"creator" text COLLATE "C",
	"actor" text COLLATE "C",
	"recipient" text COLLATE "C",
	"amount" numeric,
	"price" numeric,
	"fee_paid" numeric,
	"tx_hash" text COLLATE "C" NOT NULL,
	"topic" text COLLATE "C",
	"fault" text,
	"topics" text,
	"value" text NOT NULL,
	"raw" text NOT NULL
);
--> statement-breakpoint
CREATE TABLE "contracts" (
	"stream_id" integer PRIMARY KEY NOT NULL,
	"mapping" jsonb NOT NULL,
	"folded_through" bigint DEFAULT 0 NOT NULL,
	"needs_rebuild" boolean DEFAULT false NOT NULL
);
--> statement-breakpoint
CREATE TABLE "creators" (
	"stream_id" integer NOT NULL,
	"creator" text COLLATE "C" NOT NULL,
	"current_price" numeric,
	"last_trade_at" timestamp with time zone,
	"supply" numeric NOT NULL,
	"holders" integer NOT NULL,
	"overdrawn" integer NOT NULL,
	"registrations" integer NOT NULL,
	CONSTRAINT "creators_stream_id_creator_pk" PRIMARY KEY("stream_id","creator")
);
--> statement-breakpoint
CREATE TABLE "holdings" (
	"stream_id" integer NOT NULL,
	"owner" text COLLATE "C" NOT NULL,
	"creator" text COLLATE "C" NOT NULL,
	"balance" numeric NOT NULL,
	CONSTRAINT "holdings_owner_creator_stream_id_pk" PRIMARY KEY("owner","creator","stream_id")
);
--> statement-breakpoint
ALTER TABLE "wallets" ADD CONSTRAINT "wallets_stream_id_streams_id_fk" FOREIGN KEY ("stream_id") REFERENCES "public"."streams"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "endpoints" ADD CONSTRAINT "endpoints_wallet_id_streams_id_fk" FOREIGN KEY ("wallet_id") REFERENCES "public"."streams"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "endpoints" ADD CONSTRAINT "endpoints_contract_id_streams_id_fk" FOREIGN KEY ("contract_id") REFERENCES "public"."streams"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "dead_letters" ADD CONSTRAINT "dead_letters_stream_id_streams_id_fk" FOREIGN KEY ("stream_id") REFERENCES "public"."streams"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
ALTER TABLE "contracts" ADD CONSTRAINT "contracts_stream_id_streams_id_fk" FOREIGN KEY ("stream_id") REFERENCES "public"."streams"("id") ON DELETE no action ON UPDATE no action;--> statement-breakpoint
CREATE UNIQUE INDEX "addresses_by_customer" ON "addresses" USING btree ("customer_ref","stream_id");--> statement-breakpoint
CREATE UNIQUE INDEX "addresses_by_muxed_id" ON "addresses" USING btree ("muxed_id","stream_id");--> statement-breakpoint
CREATE UNIQUE INDEX "addresses_by_memo_text" ON "addresses" USING btree ("memo_text","stream_id") WHERE "addresses"."memo_text" is not null;--> statement-breakpoint
CREATE INDEX "addresses_by_wallet" ON "addresses" USING btree ("stream_id","id");--> statement-breakpoint
CREATE UNIQUE INDEX "deposits_by_position" ON "deposits" USING btree ("epoch","operation_id","stream_id","rank","asset","placed");--> statement-breakpoint
CREATE INDEX "deposits_by_wallet" ON "deposits" USING btree ("stream_id","epoch","operation_id");--> statement-breakpoint
CREATE INDEX "deposits_by_customer" ON "deposits" USING btree ("customer_ref","epoch","operation_id") WHERE "deposits"."customer_ref" is not null;--> statement-breakpoint
CREATE INDEX "deposits_by_sender" ON "deposits" USING btree (hashtext("sender"),"epoch","operation_id");--> statement-breakpoint
CREATE INDEX "deposits_by_outer_hash" ON "deposits" USING btree ("outer_tx_hash") WHERE "deposits"."outer_tx_hash" is not null;--> statement-breakpoint
CREATE INDEX "deposits_quarantined" ON "deposits" USING btree ("quarantine_reason","epoch","operation_id") WHERE "deposits"."quarantine_reason" is not null;--> statement-breakpoint
CREATE INDEX "deposits_by_amount" ON "deposits" USING btree (hash_numeric("amount_stroops"),"epoch","operation_id");--> statement-breakpoint
CREATE INDEX "deposits_by_time" ON "deposits" USING brin ("ledger_closed_at");--> statement-breakpoint
CREATE INDEX "deposits_by_unused_muxed_id" ON "deposits" USING btree ("muxed_id","epoch","operation_id") WHERE muxed_id is not null and attributed_by is distinct from 'muxed_id';--> statement-breakpoint
CREATE INDEX "deposits_by_unused_memo" ON "deposits" USING btree ("memo","epoch","operation_id") WHERE memo is not null and coalesce(attributed_by, 'manual') in ('manual', 'muxed_id');--> statement-breakpoint
CREATE INDEX "deposits_unattributed" ON "deposits" USING btree ("epoch","operation_id") WHERE "deposits"."customer_ref" is null;--> statement-breakpoint
CREATE INDEX "deposits_waiting" ON "deposits" USING btree ("epoch","operation_id") WHERE quarantine_reason <> 'below_minimum' and not dismissed and status <> 'reversed';--> statement-breakpoint
CREATE INDEX "deposits_waiting_with_dust" ON "deposits" USING btree ("epoch","operation_id") WHERE quarantine_reason is not null and not dismissed and status <> 'reversed';--> statement-breakpoint
CREATE INDEX "deposits_unsettled" ON "deposits" USING btree ("status","epoch","operation_id") WHERE "deposits"."status" <> 'confirmed';--> statement-breakpoint
CREATE INDEX "deposits_in_doubt" ON "deposits" USING btree ("epoch","operation_id") WHERE "deposits"."placed" is null and "deposits"."status" <> 'reversed';--> statement-breakpoint
CREATE INDEX "deliveries_due" ON "deliveries" USING btree ("endpoint_id","due_at","event_seq");--> statement-breakpoint
CREATE INDEX "deliveries_exhausted" ON "deliveries" USING btree ("endpoint_id") WHERE "deliveries"."due_at" is null;--> statement-breakpoint
CREATE INDEX "deliveries_failed" ON "deliveries" USING btree ("endpoint_id") WHERE "deliveries"."failures" > 0;--> statement-breakpoint
CREATE INDEX "delivery_attempts_by_endpoint" ON "delivery_attempts" USING btree ("endpoint_id","id");--> statement-breakpoint
CREATE INDEX "delivery_attempts_by_event" ON "delivery_attempts" USING btree ("event_seq");--> statement-breakpoint
CREATE UNIQUE INDEX "event_batches_in_feed" ON "event_batches" USING btree ("feed_position") WHERE "event_batches"."feed_position" is not null;--> statement-breakpoint
CREATE INDEX "event_batches_unplaced" ON "event_batches" USING btree ("id") WHERE "event_batches"."feed_position" is null;--> statement-breakpoint
CREATE INDEX "event_batches_by_time" ON "event_batches" USING btree ("created_at");--> statement-breakpoint
CREATE INDEX "audit_log_by_subject" ON "audit_log" USING btree ("subject","id");--> statement-breakpoint
CREATE UNIQUE INDEX "dead_letters_once" ON "dead_letters" USING btree ("stream_id","epoch","digest");--> statement-breakpoint
CREATE INDEX "dead_letters_open" ON "dead_letters" USING btree ("position","stream_id") WHERE "dead_letters"."resolved_at" is null;--> statement-breakpoint
CREATE UNIQUE INDEX "contract_events_by_position" ON "contract_events" USING btree ("stream_id","epoch","position","event_index");--> statement-breakpoint
CREATE INDEX "contract_events_by_time" ON "contract_events" USING btree ("stream_id","epoch","ledger_closed_at") WHERE "contract_events"."sets_price";--> statement-breakpoint
CREATE INDEX "contract_events_by_topic" ON "contract_events" USING btree ("topic","stream_id","epoch","position");--> statement-breakpoint
CREATE INDEX "contract_events_by_type" ON "contract_events" USING btree ("type","stream_id","epoch","position") WHERE "contract_events"."type" is not null;--> statement-breakpoint
CREATE INDEX "contract_events_by_creator" ON "contract_events" USING btree ("creator","stream_id","epoch","position") WHERE "contract_events"."type" is not null;--> statement-breakpoint
CREATE INDEX "contract_events_by_actor" ON "contract_events" USING btree ("actor","stream_id","epoch","position") WHERE "contract_events"."type" is not null;--> statement-breakpoint
CREATE INDEX "contract_events_faulty" ON "contract_events" USING btree ("stream_id","epoch") WHERE "contract_events"."fault" is not null;--> statement-breakpoint
CREATE INDEX "contract_events_unseen" ON "contract_events" USING btree ("creator","stream_id","epoch") WHERE "contract_events"."type" = 'KEYS_MOVED_UNSEEN';--> statement-breakpoint
CREATE INDEX "holdings_by_rank" ON "holdings" USING btree ("creator","stream_id",(-"balance"),"owner") WHERE "holdings"."balance" > 0;