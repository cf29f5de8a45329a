// Buttons that open a dialog.
import { Button, Group, Modal, Stack } from "@mantine/core";
import type { ButtonProps } from "@mantine/core";
import { createContext, useContext, useEffect, useRef, useState } from "react";
import type { ReactNode } from "react";
import { t } from "../lib/language";
import { useForm } from "./form";
import type { Form, Values } from "./form";
import { Notice } from "./Notice";

const Close = createContext(() => {});

interface OpenerProps extends ButtonProps {
  label: string;
  /** Of the dialog, and then also the button's name for a screen reader. Left out: the label. */
  title?: string;
  /** In a table's row. */
  small?: boolean;
}

/** Its children are drawn only while it is open, so each opening begins afresh. */
export function Opener({ label, title, small, children, ...button }: OpenerProps) {
  const [opened, setOpened] = useState(false);
  const self = useRef<HTMLButtonElement>(null);
  const close = () => setOpened(false);
  useEffect(() => {
    const opener = self.current;
    if (opened) return () => opener?.focus();
  }, [opened]);
  const look = small ? { size: "compact-sm", variant: "subtle" } : {};
  return (
    <>
      <Button {...look} {...button} ref={self} aria-label={title} onClick={() => setOpened(true)}>
        {label}
      </Button>
      {opened && (
        <Modal
          opened
          returnFocus={false}
          onClose={close}
          title={title ?? label}
          size="lg"
          closeOnClickOutside={false}
          closeButtonProps={{ "aria-label": t("Close", "关闭") }}
        >
          <Close value={close}>{children}</Close>
        </Modal>
      )}
    </>
  );
}

interface FormProps<V extends Values, R> {
  form: Form<V>;
  verb: string;
  act: (values: V) => Promise<R>;
  /** Shown in place of the form once it has been taken. */
  outcome?: (result: R) => ReactNode;
  danger?: boolean;
  children: ReactNode;
}

function warningsIn(result: unknown): ReactNode {
  const warnings = (result as { warnings?: string[] } | undefined)?.warnings;
  if (!warnings?.length) return null;
  return (
    <Notice tone="wait" title={t("Done, but note:", "已完成，但请注意：")}>
      {warnings.join("\n")}
    </Notice>
  );
}

/** What goes inside an Opener. It closes on success, unless there is something to tell. */
export function DialogForm<V extends Values, R>(props: FormProps<V, R>) {
  const { form, verb, act, outcome = warningsIn, danger, children } = props;
  const close = useContext(Close);
  const [told, setTold] = useState<ReactNode>(null);
  if (told) {
    return (
      <Stack>
        {told}
        <Group justify="end">
          <Button onClick={close} autoFocus>
            {t("Done", "完成")}
          </Button>
        </Group>
      </Stack>
    );
  }
  const take = async (values: V) => {
    const telling = outcome(await act(values));
    if (telling) setTold(telling);
    else close();
  };
  return (
    <form onSubmit={form.submit(take)} noValidate>
      <Stack>
        {children}
        {form.problem}
        <Group justify="end">
          <Button variant="default" onClick={close}>
            {t("Back", "返回")}
          </Button>
          <Button type="submit" color={danger ? "red" : undefined} loading={form.busy}>
            {verb}
          </Button>
        </Group>
      </Stack>
    </form>
  );
}

interface ConfirmProps extends OpenerProps {
  act: () => Promise<unknown>;
  danger?: boolean;
}

function Question({ label, act, danger, children }: ConfirmProps) {
  return (
    <DialogForm form={useForm({})} verb={label} act={act} danger={danger}>
      <p>{children}</p>
    </DialogForm>
  );
}

/** Asks before it acts. Its children say what will happen. */
export function Confirm({ act, danger, children, ...opener }: ConfirmProps) {
  const look = opener.small ? { color: danger ? "red" : undefined } : { variant: "default" };
  return (
    <Opener {...look} {...opener}>
      <Question label={opener.label} act={act} danger={danger}>
        {children}
      </Question>
    </Opener>
  );
}
