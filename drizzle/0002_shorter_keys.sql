DROP INDEX "contract_events_by_creator";--> statement-breakpoint
DROP INDEX "contract_events_by_actor";--> statement-breakpoint
DROP INDEX "holdings_by_rank";--> statement-breakpoint
CREATE INDEX "contract_events_by_creator" ON "contract_events" USING btree (hashtextextended("creator", "stream_id"),"epoch","position") WHERE "contract_events"."type" is not null;--> statement-breakpoint
CREATE INDEX "contract_events_by_actor" ON "contract_events" USING btree (hashtextextended("actor", "stream_id"),"epoch","position") WHERE "contract_events"."type" is not null;--> statement-breakpoint
CREATE INDEX "holdings_by_rank" ON "holdings" USING btree (hashtextextended("creator", "stream_id"),(-"balance"),"owner") WHERE "holdings"."balance" > 0;--> statement-breakpoint
CREATE INDEX "deposits_quarantined_by_wallet" ON "deposits" USING btree ("stream_id","epoch","operation_id") WHERE "deposits"."quarantine_reason" is not null;