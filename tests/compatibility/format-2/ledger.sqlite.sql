PRAGMA application_id = 0;
BEGIN TRANSACTION;
CREATE TABLE hookonce_receipts (
    scope       TEXT NOT NULL,
    environment TEXT NOT NULL,
    source      TEXT NOT NULL,
    id          TEXT NOT NULL,
    minted_id   TEXT,
    digest      TEXT NOT NULL,
    claim       INTEGER NOT NULL,
    received_at INTEGER NOT NULL,
    PRIMARY KEY (scope, environment, source, id)
) WITHOUT ROWID;
INSERT INTO "hookonce_receipts" VALUES('default','held','alkax','paused',NULL,'e15649b977c625020fe0a21399bc291bbce752556ade570329a4038c4dc42636',5196118473016838767,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','algebraix','third',NULL,'vEKvCRK9VcPWhgQt694yvS8cKq5bx_qRniA3D1NXicBerlvH-pGeIDcPU1eJwF6o',7208733251303754261,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','Prêt ✓',NULL,'cc16660314dc7b548587bc098ba23eab363b0ad04bf7821d6a653b7499155194',366064147126019993,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','dead',NULL,'9a220936c5c45c73be2f712be1cf9a5521cb89ff8f921e0433d820bab424aace',549968933286473909,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','deferred',NULL,'2075d7a5832b71a1ec9c36dcf1b1d4e3a0d985abc0dbaeddd99debe0a13ad027',2313952044432961549,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','done',NULL,'9c45030bb7f96d0d1de66c9439c37a74e18d7008ae15782c21853832c89df361',2611843382878104465,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','erased',NULL,'2303bdab7125b739f7ca600d85d5770d8ebcd6716abe5c5895159a7db63ffe4e',517210750318568351,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','running',NULL,'e7af217194af06668a3225874fcdff77fd1968578998868d238f922689758db7',7609921224746672963,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','alkax','waiting',NULL,'f492fb672f6ab1c9193edbf8ade69869dace08e68f0beacd688a50c607db2a9e',5988371226963531759,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','github','binary',NULL,'v7V5cQJlrodhkfUSM-mT6g2he6UifN_swUenvodyRYATpSJ83-zBR6e-h3JFgBNc',4360616004066343909,1767225600000000);
INSERT INTO "hookonce_receipts" VALUES('default','live','lemon-squeezy','4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a','4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a~20047beaf54e29fcf6774c7e1d05d348','vDAzh85ZVONTO6gp4OFNud6BoAAAAAAAAAAAAAAAAAABL3abo-O-R84apNzY15dI',264663274435520900,1767225600000000);
COMMIT;
