CREATE TABLE `message` (
          `id` text PRIMARY KEY,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_message_session_id_session_id_fk` FOREIGN KEY (`session_id`) REFERENCES `session`(`id`) ON DELETE CASCADE
        );
INSERT INTO "message" VALUES('msg_2c2de247f001yieLTMjFV6tcPt','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565667967,1798565671009,'{"role":"user","time":{"created":1798565667967},"agent":"build","model":{"providerID":"anthropic","modelID":"claude-sonnet-4-5"},"summary":{"diffs":[]}}');
INSERT INTO "message" VALUES('msg_2c2de2f91001QXw5oTUSj7Gww1','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565670801,1798565672506,'{"parentID":"msg_2c2de247f001yieLTMjFV6tcPt","role":"assistant","mode":"build","agent":"build","path":{"cwd":"/night/shop","root":"/"},"cost":0.0091251,"tokens":{"total":6774,"input":1274,"output":172,"reasoning":0,"cache":{"write":326,"read":5002}},"modelID":"claude-sonnet-4-5","providerID":"anthropic","time":{"created":1798565670801,"completed":1798565672504},"finish":"stop"}');
CREATE TABLE `part` (
          `id` text PRIMARY KEY,
          `message_id` text NOT NULL,
          `session_id` text NOT NULL,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `data` text NOT NULL,
          CONSTRAINT `fk_part_message_id_message_id_fk` FOREIGN KEY (`message_id`) REFERENCES `message`(`id`) ON DELETE CASCADE
        );
INSERT INTO "part" VALUES('prt_2c2de249b0018LltTb6nI89aFv','msg_2c2de247f001yieLTMjFV6tcPt','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565668066,1798565668070,'{"type":"text","text":"\"Fix the failing tests.\""}');
INSERT INTO "part" VALUES('prt_2c2de360600127FQq6IAcES0FB','msg_2c2de2f91001QXw5oTUSj7Gww1','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565672454,1798565672456,'{"type":"step-start"}');
INSERT INTO "part" VALUES('prt_2c2de360d0010TQbhr4WVo79Pu','msg_2c2de2f91001QXw5oTUSj7Gww1','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565672461,1798565672473,'{"type":"reasoning","text":"I should think about the parser some more.","time":{"start":1798565672461,"end":1798565672469},"metadata":{"anthropic":{"signature":"EqOLfORGOoauevqbQNLHfsk8YP"}}}');
INSERT INTO "part" VALUES('prt_2c2de361f0014pIC9bwSaFgGnO','msg_2c2de2f91001QXw5oTUSj7Gww1','ses_d3d21dc3fffe8CFkZQuRe4yeOu',1798565672480,1798565672486,'{"reason":"stop","type":"step-finish","tokens":{"total":6774,"input":1274,"output":172,"reasoning":0,"cache":{"write":326,"read":5002}},"cost":0.0091251}');
CREATE TABLE `session` (
          `id` text PRIMARY KEY,
          `project_id` text NOT NULL,
          `workspace_id` text,
          `parent_id` text,
          `slug` text NOT NULL,
          `directory` text NOT NULL,
          `path` text,
          `title` text NOT NULL,
          `version` text NOT NULL,
          `share_url` text,
          `summary_additions` integer,
          `summary_deletions` integer,
          `summary_files` integer,
          `summary_diffs` text,
          `metadata` text,
          `cost` real DEFAULT 0 NOT NULL,
          `tokens_input` integer DEFAULT 0 NOT NULL,
          `tokens_output` integer DEFAULT 0 NOT NULL,
          `tokens_reasoning` integer DEFAULT 0 NOT NULL,
          `tokens_cache_read` integer DEFAULT 0 NOT NULL,
          `tokens_cache_write` integer DEFAULT 0 NOT NULL,
          `revert` text,
          `permission` text,
          `agent` text,
          `model` text,
          `time_created` integer NOT NULL,
          `time_updated` integer NOT NULL,
          `time_compacting` integer,
          `time_archived` integer,
          CONSTRAINT `fk_session_project_id_project_id_fk` FOREIGN KEY (`project_id`) REFERENCES `project`(`id`) ON DELETE CASCADE
        );
INSERT INTO "session" VALUES('ses_d3d21dc3fffe8CFkZQuRe4yeOu','global',NULL,NULL,'kind-meadow','/night/shop','night/shop','The work so far: the tests were run, and the date parser is at fault.','1.19.5',NULL,0,0,0,NULL,NULL,0.0091251,1274,172,0,5002,326,NULL,'[{"permission":"question","pattern":"*","action":"deny"},{"permission":"plan_enter","pattern":"*","action":"deny"},{"permission":"plan_exit","pattern":"*","action":"deny"}]','build','{"id":"claude-sonnet-4-5","providerID":"anthropic","variant":"default"}',1798565667781,1798565672580,NULL,NULL);
