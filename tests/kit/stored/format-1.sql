BEGIN TRANSACTION;
CREATE TABLE effects (
        task TEXT, operation TEXT, sequence INTEGER, fingerprint TEXT NOT NULL, owner TEXT, result TEXT,
        at REAL NOT NULL, PRIMARY KEY (task, operation, sequence));
INSERT INTO "effects" VALUES('finished','shop.charge',0,'83a9f1982299d1cfc0f227537b589798',NULL,'"12.50"',1.79857248841093301768e+09);
INSERT INTO "effects" VALUES('finished','shop.book',0,'15728b9cf8658d3af23b9abb80c8e6e2',NULL,'{"number": 7}',1.79857248841811466219e+09);
INSERT INTO "effects" VALUES('finished','shop.mail',0,'15728b9cf8658d3af23b9abb80c8e6e2',NULL,'{"to": "the buyer"}',1.79857248842543268208e+09);
INSERT INTO "effects" VALUES('in-doubt','shop.charge',0,'93821321173c162cdb18754ac38f73b9',NULL,NULL,1.79857248849101424223e+09);
INSERT INTO "effects" VALUES('resolved','shop.charge',0,'27d35c6e59033dddb21b9021e836d705',NULL,NULL,1.79857248852920079225e+09);
INSERT INTO "effects" VALUES('died-after-charge','shop.charge',0,'a027e6404c1fe5ab31c5200db3c75879',NULL,'"12.50"',1.79857248856637310981e+09);
INSERT INTO "effects" VALUES('died-in-charge','shop.charge',0,'0534ce3d6f1669cc9777e403279a3117','bf91642844074e88ab6b07a229d25fa7',NULL,1.79857248860520887371e+09);
INSERT INTO "effects" VALUES('died-in-book','shop.charge',0,'e5a55afcac7f46e3172e71a4fe8cf020',NULL,'"12.50"',1.79857248863088202469e+09);
INSERT INTO "effects" VALUES('died-in-book','shop.book',0,'3c48103aa80e7b1994df51da19fb07b3','923200384c46460bbbfac17b46bf1437',NULL,1.79857248864169597625e+09);
INSERT INTO "effects" VALUES('died-at-last','shop.charge',0,'267aa759b9e4fff107405ca895adff86',NULL,'"12.50"',1.79857248867483329769e+09);
INSERT INTO "effects" VALUES('died-at-last','shop.book',0,'dbfa06430c36c291ee8ea83f66f2526d',NULL,'{"number": 7}',1.79857248868254661561e+09);
INSERT INTO "effects" VALUES('died-at-last','shop.mail',0,'dbfa06430c36c291ee8ea83f66f2526d',NULL,'{"to": "the buyer"}',1.79857248868765640255e+09);
CREATE TABLE tasks (
        id TEXT PRIMARY KEY, agent TEXT NOT NULL, input TEXT NOT NULL, status TEXT NOT NULL, owner TEXT,
        attempts INTEGER NOT NULL DEFAULT 0, crashes INTEGER NOT NULL DEFAULT 0,
        error TEXT NOT NULL DEFAULT '', repairs TEXT NOT NULL DEFAULT '[]',
        output TEXT NOT NULL DEFAULT 'null',
        degraded INTEGER NOT NULL DEFAULT 0, by_person INTEGER NOT NULL DEFAULT 0,
        seconds REAL NOT NULL DEFAULT 0, tokens INTEGER NOT NULL DEFAULT 0,
        repair_tokens INTEGER NOT NULL DEFAULT 0, at REAL NOT NULL);
INSERT INTO "tasks" VALUES('finished','shop','{"id": "finished", "price": "12.50"}','success',NULL,1,0,'','[]','"25.00"',0,0,3.27616360000320128165e-02,0,0,1.79857248842781543727e+09);
INSERT INTO "tasks" VALUES('failed','shop','{"id": "failed", "price": "12.50"}','failed',NULL,1,0,'TimeoutError: no reply','[]','null',0,0,5.40513000032660784199e-04,0,0,1.79857248846800827982e+09);
INSERT INTO "tasks" VALUES('in-doubt','shop','{"id": "in-doubt", "price": "12.50"}','manual',NULL,1,0,'charge failed: TimeoutError: no reply; it may have taken effect','[]','null',0,0,1.13370760000179870985e-02,0,0,1.79857248849871969222e+09);
INSERT INTO "tasks" VALUES('resolved','shop','{"id": "resolved", "price": "12.50"}','success',NULL,1,0,'charge failed: TimeoutError: no reply; it may have taken effect','[]','"25.00"',0,1,1.51282279998667945619e-02,0,0,1.79857248869765472417e+09);
INSERT INTO "tasks" VALUES('died-after-charge','shop','{"id": "died-after-charge", "price": "12.50"}','pending',NULL,1,1,'its process died','[]','null',0,0,0.0,0,0,1.79857248855597829815e+09);
INSERT INTO "tasks" VALUES('died-in-charge','shop','{"id": "died-in-charge", "price": "12.50"}','pending',NULL,1,1,'its process died','[]','null',0,0,0.0,0,0,1798572488.59085);
INSERT INTO "tasks" VALUES('died-in-book','shop','{"id": "died-in-book", "price": "12.50"}','pending',NULL,1,1,'its process died','[]','null',0,0,0.0,0,0,1.79857248861922669417e+09);
INSERT INTO "tasks" VALUES('died-at-last','shop','{"id": "died-at-last", "price": "12.50"}','running','7e7e580f26be4f84981cbe7819d18e65',1,0,'','[]','null',0,0,0.0,0,0,1.79857248866652512549e+09);
INSERT INTO "tasks" VALUES('waiting','shop','{"id": "waiting", "price": "12.50"}','pending',NULL,0,0,'','[]','null',0,0,0.0,0,0,1.79857248869972682001e+09);
CREATE TABLE versions (key TEXT PRIMARY KEY, version INTEGER NOT NULL, value TEXT NOT NULL);
INSERT INTO "versions" VALUES('stock',1,'{"lamp": 3}');
CREATE INDEX tasks_by_status ON tasks (status, agent);
COMMIT;
PRAGMA application_id = 1667328884;
PRAGMA user_version = 1;
