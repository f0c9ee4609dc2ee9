CREATE TABLE public.orders (
    id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    payment_id text NOT NULL UNIQUE,
    account text NOT NULL,
    amount bigint NOT NULL,
    currency text NOT NULL
);
