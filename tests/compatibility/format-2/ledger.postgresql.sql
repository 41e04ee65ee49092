SELECT pg_catalog.set_config('search_path', '', false);
SET check_function_bodies = false;
CREATE TABLE public.hookonce_receipts (
    scope text NOT NULL COLLATE pg_catalog."C",
    environment text NOT NULL COLLATE pg_catalog."C",
    source text NOT NULL COLLATE pg_catalog."C",
    id text NOT NULL COLLATE pg_catalog."C",
    minted_id text,
    digest text NOT NULL,
    claim bigint NOT NULL,
    received_at bigint NOT NULL
);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'Prêt ✓', NULL, 'cc16660314dc7b548587bc098ba23eab363b0ad04bf7821d6a653b7499155194', 1814462989565731965, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'waiting', NULL, 'f492fb672f6ab1c9193edbf8ade69869dace08e68f0beacd688a50c607db2a9e', 2200752873928841501, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'deferred', NULL, '2075d7a5832b71a1ec9c36dcf1b1d4e3a0d985abc0dbaeddd99debe0a13ad027', 1370689820203422252, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'running', NULL, 'e7af217194af06668a3225874fcdff77fd1968578998868d238f922689758db7', 3262183146491366632, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'done', NULL, '9c45030bb7f96d0d1de66c9439c37a74e18d7008ae15782c21853832c89df361', 3257385131449235060, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'erased', NULL, '2303bdab7125b739f7ca600d85d5770d8ebcd6716abe5c5895159a7db63ffe4e', 8126346272593083534, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'alkax', 'dead', NULL, '9a220936c5c45c73be2f712be1cf9a5521cb89ff8f921e0433d820bab424aace', 1013350866428086211, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'held', 'alkax', 'paused', NULL, 'e15649b977c625020fe0a21399bc291bbce752556ade570329a4038c4dc42636', 5767927115884248346, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'lemon-squeezy', '4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a', '4bdda6e8f8ef91f386a9373635e5d29739cb8483e4edd43dee872f3f477bd37a~1c3d5137e31a6c563cf55725da9f8c4e', 'vDAzh85ZVONTO6gp4OFNud6BoAAAAAAAAAAAAAAAAAABL3abo-O-R84apNzY15dI', 2471267192466896388, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'github', 'binary', NULL, 'v7V5cQJlrodhkfUSM-mT6g2he6UifN_swUenvodyRYATpSJ83-zBR6e-h3JFgBNc', 5144233825690758668, 1767225600000000);
INSERT INTO public.hookonce_receipts VALUES ('default', 'live', 'algebraix', 'third', NULL, 'vEKvCRK9VcPWhgQt694yvS8cKq5bx_qRniA3D1NXicBerlvH-pGeIDcPU1eJwF6o', 5526800943540609281, 1767225600000000);
ALTER TABLE ONLY public.hookonce_receipts
    ADD CONSTRAINT hookonce_receipts_pkey PRIMARY KEY (scope, environment, source, id);
